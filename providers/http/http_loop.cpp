#include "providers/http/http_loop.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <future>
#include <mutex>
#include <span>
#include <thread>
#include <unordered_map>
#include <utility>

#include "core/support/errors.h"

namespace warpmark {
namespace {

// libcurl's default shrinks with the number of transfers, which closes connections in every lull.
constexpr long max_idle_connections = 16'384;
constexpr auto deadline_check_period = std::chrono::milliseconds(100);

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {
    if (number < 0) throw_errno("cannot set up the network's event loop");
  }
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return number_; }

 private:
  int number_;
};

struct MultiDeleter {
  void operator()(CURLM* multi) const { curl_multi_cleanup(multi); }
};

std::unique_ptr<CURLM, MultiDeleter> make_multi() {
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  std::unique_ptr<CURLM, MultiDeleter> multi(initialised == CURLE_OK ? curl_multi_init() : nullptr);
  if (!multi) throw std::runtime_error("libcurl failed to start");
  return multi;
}

void check(CURLMcode code) {
  if (code != CURLM_OK) {
    throw std::runtime_error(fmt::format("libcurl failed: {}", curl_multi_strerror(code)));
  }
}

// The program's own threads handle these, and a write to a closed connection is only an error.
void block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace

// Built on epoll, since curl_multi_perform visits every transfer whenever one of them has news.
class HttpLoop::State {
 public:
  State() {
    check(curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, &State::watch_socket));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_TIMERFUNCTION, &State::set_curl_timer));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_TIMERDATA, this));
    check(curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, max_idle_connections));
    watch_socket(nullptr, wakeup_.get(), CURL_POLL_IN, this, nullptr);
    thread_ = std::thread([this] { run(); });
  }

  ~State() {
    post([this] { is_stopping_ = true; });
    thread_.join();
    while (!transfers_.empty()) take(transfers_.begin()->first);
    // Its callbacks use the other members.
    multi_.reset();
  }

  bool is_this_thread() const { return std::this_thread::get_id() == thread_.get_id(); }

  void post(Task task) {
    const std::scoped_lock lock(mutex_);
    if (tasks_.empty()) eventfd_write(wakeup_.get(), 1);
    tasks_.push_back(std::move(task));
  }

  void run_at(HttpClock::time_point time, Task task) { timers_.emplace(time, std::move(task)); }

  void start(const void* owner, std::unique_ptr<HttpTransfer> transfer) {
    CURL* handle = transfer->handle();
    check(curl_multi_add_handle(multi_.get(), handle));
    transfers_.emplace(handle, Running{owner, std::move(transfer)});
  }

  void cancel_transfers_of(const void* owner) {
    for (CURL* handle : handles_where([&](const Running& it) { return it.owner == owner; })) {
      take(handle);
    }
  }

 private:
  struct Running {
    const void* owner;
    std::unique_ptr<HttpTransfer> transfer;
  };

  static int watch_socket(CURL* /*transfer*/, curl_socket_t socket, int what, void* self,
                          void* /*socket_data*/) {
    const int epoll = static_cast<State*>(self)->epoll_.get();
    epoll_event event{.events = 0, .data = {.fd = socket}};
    if (what == CURL_POLL_IN || what == CURL_POLL_INOUT) event.events |= EPOLLIN;
    if (what == CURL_POLL_OUT || what == CURL_POLL_INOUT) event.events |= EPOLLOUT;
    // A socket that cannot be watched times out, whereas an error here would end every transfer.
    if (what == CURL_POLL_REMOVE) {
      epoll_ctl(epoll, EPOLL_CTL_DEL, socket, nullptr);
    } else if (epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event) != 0) {
      epoll_ctl(epoll, EPOLL_CTL_MOD, socket, &event);
    }
    return 0;
  }

  static int set_curl_timer(CURLM* /*multi*/, long timeout_ms, void* self) {
    static_cast<State*>(self)->curl_timer_ =
        timeout_ms < 0 ? HttpClock::time_point::max()
                       : HttpClock::now() + std::chrono::milliseconds(timeout_ms);
    return 0;
  }

  void run() {
    block_signals();
    std::array<epoll_event, 256> events{};
    while (!is_stopping_) {
      const int count = epoll_wait(epoll_.get(), events.data(), events.size(), wait_ms());
      // Interrupted, as after Ctrl-Z. What arrived meanwhile must be read before it is called late.
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) throw_errno("cannot wait for the network");
      for (const epoll_event& event : std::span(events).first(count)) serve(event);
      if (curl_timer_ <= HttpClock::now()) {
        curl_timer_ = HttpClock::time_point::max();
        act(CURL_SOCKET_TIMEOUT, 0);
      }
      end_finished_transfers();
      end_stalled_transfers();
      run_due_timers();
    }
  }

  int wait_ms() const {
    const auto now = HttpClock::now();
    auto until = std::min(curl_timer_, now + std::chrono::hours(1));
    if (!timers_.empty()) until = std::min(until, timers_.begin()->first);
    if (!transfers_.empty()) until = std::min(until, next_deadline_check_);
    if (until <= now) return 0;
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(until - now).count());
  }

  void serve(const epoll_event& event) {
    if (event.data.fd == wakeup_.get()) return run_tasks();
    int flags = 0;
    if ((event.events & (EPOLLIN | EPOLLHUP)) != 0) flags |= CURL_CSELECT_IN;
    if ((event.events & EPOLLOUT) != 0) flags |= CURL_CSELECT_OUT;
    if ((event.events & EPOLLERR) != 0) flags |= CURL_CSELECT_ERR;
    act(event.data.fd, flags);
  }

  void act(curl_socket_t socket, int flags) {
    int running = 0;
    check(curl_multi_socket_action(multi_.get(), socket, flags, &running));
  }

  void run_tasks() {
    std::vector<Task> tasks;
    {
      const std::scoped_lock lock(mutex_);
      eventfd_t count = 0;
      eventfd_read(wakeup_.get(), &count);
      tasks.swap(tasks_);
    }
    for (const Task& task : tasks) task();
  }

  void run_due_timers() {
    const auto now = HttpClock::now();
    while (!timers_.empty() && timers_.begin()->first <= now) {
      timers_.extract(timers_.begin()).mapped()();
    }
  }

  void end_finished_transfers() {
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &left)) {
      // The message does not outlive the handle's removal.
      const CURLcode code = message->data.result;
      take(message->easy_handle)->end_with(code);
    }
  }

  void end_stalled_transfers() {
    const auto now = HttpClock::now();
    if (now < next_deadline_check_) return;
    next_deadline_check_ = now + deadline_check_period;
    const auto is_stalled = [&](const Running& it) { return it.transfer->deadline() <= now; };
    for (CURL* handle : handles_where(is_stalled)) take(handle)->end_stalled();
  }

  template <class Predicate>
  std::vector<CURL*> handles_where(const Predicate& predicate) const {
    std::vector<CURL*> handles;
    for (const auto& [handle, running] : transfers_) {
      if (predicate(running)) handles.push_back(handle);
    }
    return handles;
  }

  std::unique_ptr<HttpTransfer> take(CURL* handle) {
    curl_multi_remove_handle(multi_.get(), handle);
    return std::move(transfers_.extract(handle).mapped().transfer);
  }

  Descriptor epoll_{epoll_create1(EPOLL_CLOEXEC)};
  Descriptor wakeup_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::unique_ptr<CURLM, MultiDeleter> multi_ = make_multi();
  std::unordered_map<CURL*, Running> transfers_;
  std::multimap<HttpClock::time_point, Task> timers_;
  HttpClock::time_point curl_timer_ = HttpClock::time_point::max();
  HttpClock::time_point next_deadline_check_;
  bool is_stopping_ = false;
  // Guards `tasks_`.
  std::mutex mutex_;
  std::vector<Task> tasks_;
  std::thread thread_;
};

HttpLoop::HttpLoop() : state_(std::make_unique<State>()) {}

HttpLoop::~HttpLoop() = default;

void HttpLoop::post(Task task) { state_->post(std::move(task)); }

void HttpLoop::post_and_wait(const Task& task) {
  if (state_->is_this_thread()) return post(task);
  const auto job = std::make_shared<std::packaged_task<void()>>(task);
  std::future<void> finished = job->get_future();
  post([job] { (*job)(); });
  finished.get();
}

void HttpLoop::run_at(HttpClock::time_point time, Task task) {
  state_->run_at(time, std::move(task));
}

void HttpLoop::start(const void* owner, HttpRequest request, HttpHandlers handlers) {
  state_->start(owner, std::make_unique<HttpTransfer>(std::move(request), std::move(handlers)));
}

void HttpLoop::cancel_transfers_of(const void* owner) { state_->cancel_transfers_of(owner); }

}  // namespace warpmark
