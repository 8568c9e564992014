#include "results/schema.h"

namespace warpmark {
namespace {

// Texts and timing samples have tables of their own, so that scoring reads only narrow rows.
constexpr const char* version_1 = R"sql(
CREATE TABLE texts (
  id INTEGER PRIMARY KEY,
  sha256 TEXT NOT NULL UNIQUE,
  content TEXT NOT NULL
);

CREATE TABLE runs (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  model TEXT NOT NULL,
  base_url TEXT NOT NULL,
  generation TEXT NOT NULL,
  samples INTEGER NOT NULL,
  settings TEXT NOT NULL,
  device_info TEXT NOT NULL,
  created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now'))
);

CREATE TABLE run_problems (
  run_id INTEGER NOT NULL REFERENCES runs,
  problem_id TEXT NOT NULL,
  position INTEGER NOT NULL,
  level INTEGER NOT NULL,
  name TEXT NOT NULL,
  source_id INTEGER NOT NULL REFERENCES texts,
  unscored_reason TEXT NOT NULL,
  PRIMARY KEY (run_id, problem_id)
);

CREATE TABLE attempts (
  id INTEGER PRIMARY KEY,
  run_id INTEGER NOT NULL,
  problem_id TEXT NOT NULL,
  sample INTEGER NOT NULL,
  turn INTEGER NOT NULL,
  UNIQUE (run_id, problem_id, sample, turn),
  FOREIGN KEY (run_id, problem_id) REFERENCES run_problems
);

CREATE TABLE replies (
  attempt_id INTEGER PRIMARY KEY REFERENCES attempts,
  prompt_id INTEGER NOT NULL REFERENCES texts,
  text_id INTEGER NOT NULL REFERENCES texts,
  reasoning_id INTEGER NOT NULL REFERENCES texts,
  raw_id INTEGER NOT NULL REFERENCES texts,
  finish_reason TEXT NOT NULL,
  prompt_tokens INTEGER,
  completion_tokens INTEGER,
  reasoning_tokens INTEGER,
  created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now'))
);

CREATE TABLE verdicts (
  attempt_id INTEGER PRIMARY KEY REFERENCES attempts,
  status TEXT NOT NULL,
  message_id INTEGER NOT NULL REFERENCES texts,
  answer_id INTEGER REFERENCES texts,
  device_info_id INTEGER NOT NULL REFERENCES texts,
  timing_source TEXT,
  speedup REAL,
  speedup_low REAL,
  speedup_high REAL,
  accuracy TEXT,
  created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now'))
);

CREATE TABLE timings (
  attempt_id INTEGER PRIMARY KEY REFERENCES verdicts ON DELETE CASCADE,
  reference_samples_us TEXT NOT NULL,
  answer_samples_us TEXT NOT NULL,
  flags TEXT NOT NULL,
  own_kernel_share REAL
);
)sql";

constexpr const char* version_2 = R"sql(
ALTER TABLE verdicts ADD COLUMN warnings_id INTEGER REFERENCES texts;
ALTER TABLE verdicts ADD COLUMN printed_id INTEGER REFERENCES texts;
ALTER TABLE verdicts ADD COLUMN profile_id INTEGER REFERENCES texts;
)sql";

// `is_estimated` and `is_flagged` repeat what other rows say, to spare a write a scan of the run
// and a score the wide rows of `timings`.
constexpr const char* version_3 = R"sql(
ALTER TABLE runs ADD COLUMN sweep TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN prompt_name TEXT NOT NULL DEFAULT 'one-shot';
ALTER TABLE runs ADD COLUMN prompt_template TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN turns INTEGER NOT NULL DEFAULT 1;
ALTER TABLE runs ADD COLUMN refinement TEXT NOT NULL DEFAULT '{}';
ALTER TABLE runs ADD COLUMN prices TEXT;
ALTER TABLE runs ADD COLUMN answers_from TEXT;
ALTER TABLE runs ADD COLUMN has_device INTEGER NOT NULL DEFAULT 1;
ALTER TABLE runs ADD COLUMN prompted_gpu TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN is_estimated INTEGER;
UPDATE runs SET sweep = name, is_estimated = (
  SELECT timing_source = 'estimate' FROM attempts JOIN verdicts ON attempt_id = attempts.id
  WHERE run_id = runs.id AND timing_source IS NOT NULL LIMIT 1);

ALTER TABLE replies ADD COLUMN cached_tokens INTEGER;
ALTER TABLE replies ADD COLUMN is_copy INTEGER NOT NULL DEFAULT 0;
ALTER TABLE replies ADD COLUMN dropped_options TEXT NOT NULL DEFAULT '[]';
ALTER TABLE replies ADD COLUMN is_last INTEGER NOT NULL DEFAULT 0;

ALTER TABLE verdicts ADD COLUMN is_flagged INTEGER NOT NULL DEFAULT 0;
UPDATE verdicts SET is_flagged = 1
WHERE attempt_id IN (SELECT attempt_id FROM timings WHERE flags != '[]');
)sql";

constexpr const char* version_4 = R"sql(
ALTER TABLE runs ADD COLUMN origin TEXT;
ALTER TABLE run_problems ADD COLUMN language TEXT NOT NULL DEFAULT 'cpp';
ALTER TABLE replies ADD COLUMN given_answer_id INTEGER REFERENCES texts;
ALTER TABLE verdicts ADD COLUMN weights TEXT;
ALTER TABLE verdicts ADD COLUMN nvcc_reason TEXT;
ALTER TABLE verdicts ADD COLUMN record_id INTEGER REFERENCES texts;
)sql";

}  // namespace

const Migrations& schema_migrations() {
  // Users' files have run these steps: add new ones, and never edit one.
  static const Migrations steps{version_1, version_2, version_3, version_4};
  return steps;
}

}  // namespace warpmark
