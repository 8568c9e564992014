#include "harness/prompting/prompt_template.h"

#include <fmt/format.h>

#include <inja/inja.hpp>
#include <set>

#include "core/support/json.h"
#include "core/support/text.h"

namespace warpmark {
namespace {

using Operation = inja::FunctionStorage::Operation;

// inja cannot do without line statements, but no template has a carriage return left.
constexpr const char* line_statement = "\r";
// inja parses, renders and frees a template by recursion. These bound its depth.
constexpr int max_statements = 1000;
constexpr int max_tokens_in_tag = 500;
constexpr std::int64_t max_range = 100'000;
constexpr std::int64_t max_loop_steps = 1'000'000;

void check_size(const std::string& text) {
  inja::LexerConfig syntax;
  syntax.line_statement = line_statement;
  syntax.update_open_chars();
  inja::Lexer lexer(syntax);
  lexer.start(text);
  using Kind = inja::Token::Kind;
  int statements = 0;
  std::int64_t tokens = 0;
  for (inja::Token token = lexer.scan(); token.kind != Kind::Eof; token = lexer.scan()) {
    const Kind kind = token.kind;
    const bool opens_statement = kind == Kind::StatementOpen || kind == Kind::LineStatementOpen;
    if (opens_statement || kind == Kind::ExpressionOpen || kind == Kind::CommentOpen) tokens = 0;
    if (opens_statement && ++statements > max_statements) {
      throw inja::ParserError(
          fmt::format("a template may have at most {} statements", max_statements),
          lexer.current_position());
    }
    // A name is one token, whatever its dots.
    tokens += 1 + (kind == Kind::Id ? std::ranges::count(token.text, '.') : 0);
    if (tokens > max_tokens_in_tag) {
      throw inja::ParserError(
          fmt::format("a tag may have at most {} words and signs", max_tokens_in_tag),
          lexer.current_position());
    }
  }
}

inja::Environment markdown_environment() {
  inja::Environment environment;
  environment.set_line_statement(line_statement);
  environment.set_search_included_templates_in_files(false);
  return environment;
}

template <class Action>
auto with_located_errors(const std::string& origin, const Action& action) {
  const auto one_line = [](std::string_view message) {
    return printable(truncate_text(first_line(message), 300));
  };
  try {
    return action();
  } catch (const inja::InjaError& error) {
    throw UsageError(
        fmt::format("{}:{}: {}", origin, error.location.line, one_line(error.message)));
  } catch (const std::exception& error) {
    // From a function that is given a value of the wrong type. inja does not say where.
    throw UsageError(fmt::format("{}: {}", origin, one_line(error.what())));
  }
}

// Calls `visit` for each node, parents first.
void walk(inja::AstNode& node, const std::function<void(inja::AstNode&)>& visit) {
  visit(node);
  if (auto* block = dynamic_cast<inja::BlockNode*>(&node)) {
    for (const auto& child : block->nodes) walk(*child, visit);
  } else if (auto* function = dynamic_cast<inja::FunctionNode*>(&node)) {
    for (const auto& argument : function->arguments) walk(*argument, visit);
  } else if (auto* expression = dynamic_cast<inja::ExpressionListNode*>(&node)) {
    if (expression->root) walk(*expression->root, visit);
  } else if (auto* loop = dynamic_cast<inja::ForStatementNode*>(&node)) {
    walk(loop->condition, visit);
    walk(loop->body, visit);
  } else if (auto* branch = dynamic_cast<inja::IfStatementNode*>(&node)) {
    walk(branch->condition, visit);
    walk(branch->true_statement, visit);
    walk(branch->false_statement, visit);
  } else if (auto* named = dynamic_cast<inja::BlockStatementNode*>(&node)) {
    walk(named->block, visit);
  } else if (auto* assignment = dynamic_cast<inja::SetStatementNode*>(&node)) {
    walk(assignment->expression, visit);
  }
}

[[noreturn]] void refuse(const inja::Template& parsed, std::size_t position,
                         const std::string& message) {
  throw inja::RenderError(message, inja::get_source_location(parsed.content, position));
}

class NameChecker {
 public:
  NameChecker(const inja::Template& parsed, Json sample)
      : parsed_(parsed), known_(std::move(sample)) {}

  void check(const inja::AstNode& node) {
    if (const auto* variable = dynamic_cast<const inja::DataNode*>(&node)) {
      if (!unchecked_.contains(variable)) sample_of(*variable);
    } else if (const auto* function = dynamic_cast<const inja::FunctionNode*>(&node)) {
      // `default(name, 1)` and `at(list, 0).name`
      if (function->operation == Operation::Default) {
        unchecked_.insert(function->arguments.at(0).get());
      } else if (function->operation == Operation::AtId) {
        unchecked_.insert(function->arguments.at(1).get());
      }
    } else if (const auto* loop = dynamic_cast<const inja::ForArrayStatementNode*>(&node)) {
      const auto* list = dynamic_cast<const inja::DataNode*>(loop->condition.root.get());
      const Json elements = list == nullptr ? Json() : sample_of(*list);
      known_[loop->value] = elements.is_array() && !elements.empty() ? elements.front() : anything_;
      known_["loop"] = anything_;
    } else if (const auto* pairs = dynamic_cast<const inja::ForObjectStatementNode*>(&node)) {
      known_[pairs->key] = known_[pairs->value] = known_["loop"] = anything_;
    } else if (const auto* assignment = dynamic_cast<const inja::SetStatementNode*>(&node)) {
      known_[split(assignment->key, '.').front()] = anything_;
    } else if (dynamic_cast<const inja::IncludeStatementNode*>(&node) != nullptr ||
               dynamic_cast<const inja::ExtendsStatementNode*>(&node) != nullptr) {
      refuse(parsed_, node.pos,
             "a template cannot include another file, since its text is stored with the run");
    }
  }

 private:
  Json sample_of(const inja::DataNode& variable) const {
    const Json* value = &known_;
    std::string prefix;
    for (const std::string& key : split(variable.name, '.')) {
      if (*value == anything_) break;
      if (value->is_array() && !value->empty() && parse_integer(key)) {
        value = &value->front();
      } else if (value->contains(key)) {
        value = &value->at(key);
      } else {
        refuse(parsed_, variable.pos,
               fmt::format("unknown variable '{}'{}", variable.name, suggest(*value, prefix, key)));
      }
      prefix += key + ".";
    }
    return *value;
  }

  static std::string suggest(const Json& parent, const std::string& prefix,
                             const std::string& key) {
    if (!parent.is_object()) return "";
    std::vector<std::string> keys;
    for (const auto& field : parent.items()) keys.push_back(field.key());
    return fmt::format("; did you mean '{}{}'?", prefix, nearest_name(key, keys));
  }

  const Json anything_ = Json::object();
  const inja::Template& parsed_;
  Json known_;
  std::set<const inja::AstNode*> unchecked_;
};

// inja crashes on `first([])`, `1 % 0` and a huge range, so the last argument goes through a check
// on its way.
void guard_argument(const inja::Template& parsed, inja::FunctionNode& function) {
  const bool is_modulo = function.operation == Operation::Modulo;
  const std::set picks_element{Operation::First, Operation::Last, Operation::Min, Operation::Max};
  if (!is_modulo && function.operation != Operation::Range &&
      !picks_element.contains(function.operation))
    return;
  auto guard = std::make_shared<inja::FunctionNode>("guard", function.pos);
  guard->arguments = {function.arguments.back()};
  guard->callback = [&parsed, &function, is_modulo](inja::Arguments& arguments) {
    const Json& value = *arguments.front();
    if (is_modulo && value.get<std::int64_t>() == 0) {
      refuse(parsed, function.pos, "division by zero");
    }
    if (function.operation == Operation::Range && value.get<std::int64_t>() > max_range) {
      refuse(parsed, function.pos, fmt::format("a range may have at most {} numbers", max_range));
    }
    if (value.empty()) refuse(parsed, function.pos, function.name + " of an empty list");
    return value;
  };
  function.arguments.back() = guard;
}

// The list that a loop goes through is counted on its way, so that nested loops end.
void count_steps(const inja::Template& parsed, inja::ForStatementNode& loop, std::int64_t& steps) {
  auto counter = std::make_shared<inja::FunctionNode>("count", loop.pos);
  counter->arguments = {loop.condition.root};
  counter->callback = [&](inja::Arguments& arguments) {
    steps += std::ssize(*arguments.front());
    if (steps > max_loop_steps) {
      refuse(parsed, loop.pos,
             fmt::format("all loops together may take at most {} steps", max_loop_steps));
    }
    return *arguments.front();
  };
  loop.condition.root = counter;
}

}  // namespace

void check_template(const std::string& text, const std::string& origin, const Json& sample) {
  bool uses_variable = false;
  with_located_errors(origin, [&] {
    check_size(text);
    inja::Template parsed = markdown_environment().parse(text);
    NameChecker checker(parsed, sample);
    walk(parsed.root, [&](const inja::AstNode& node) {
      checker.check(node);
      uses_variable |= dynamic_cast<const inja::DataNode*>(&node) != nullptr;
    });
  });
  if (!uses_variable) {
    throw UsageError(
        origin + " uses no variable, so every problem would get the same prompt; add {{ task }}");
  }
}

std::string render_template(const std::string& text, const std::string& origin,
                            const Json& variables) {
  return with_located_errors(origin, [&] {
    check_size(text);
    inja::Environment environment = markdown_environment();
    inja::Template parsed = environment.parse(text);
    std::int64_t steps = 0;
    walk(parsed.root, [&](inja::AstNode& node) {
      auto* loop = dynamic_cast<inja::ForStatementNode*>(&node);
      if (loop != nullptr && loop->condition.root) count_steps(parsed, *loop, steps);
      if (auto* function = dynamic_cast<inja::FunctionNode*>(&node)) {
        guard_argument(parsed, *function);
      }
    });
    return environment.render(parsed, variables);
  });
}

}  // namespace warpmark
