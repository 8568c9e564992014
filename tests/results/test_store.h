#pragma once

#include "results/store/store.h"

namespace warpmark {

// Writes one thing at a time, as tests like to.
struct TestStore : Store {
  using Store::Store;

  Run open_run(const RunSpec& spec) { return open_sweep({spec}).front(); }
  bool save_reply(const AttemptKey& key, const StoredReply& reply) {
    return save({{key, reply}})[0];
  }
  bool save_verdict(const AttemptKey& key, const Judgement& judgement) {
    return save({{key, judgement}})[0];
  }
};

}  // namespace warpmark
