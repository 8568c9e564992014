#pragma once

#include <string>

#include "core/support/json.h"
#include "sandbox/file_descriptor.h"

namespace warpmark::service {

struct Reply {
  // 0 if the server closed the connection without one.
  int status = 0;
  std::string head;
  std::string body;

  Json json() const { return Json::parse(body); }
};

// `headers` are whole lines. Without a Host among them, it is localhost.
std::string http_request(const std::string& method, const std::string& path,
                         const std::string& body = "", const std::string& headers = "");

// One request to a port on loopback, as plain bytes, so that it may be wrong in any way.
class Connection {
 public:
  Connection(int port, const std::string& bytes);

  // Reads until the server closes.
  Reply reply() const;

 private:
  FileDescriptor socket_;
};

int port_of(const std::string& url);

}  // namespace warpmark::service
