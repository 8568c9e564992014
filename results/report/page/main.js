// Puts the page together, and keeps what the reader chose.

import { chartsSection } from "./charts.js";
import { counted, entriesOf, report, sharedEffort } from "./data.js";
import { choices, facts, html, refill } from "./dom.js";
import { gridSection } from "./grid.js";
import { leaderboardSection } from "./leaderboard.js";
import { methodSection } from "./method.js";

function boardNotices(board) {
  const notice = (lead, rest) =>
    html("p", { class: "notice" }, html("strong", {}, lead), " ", rest);
  const incomplete = entriesOf(board, "all").filter((entry) => !entry.score.complete).length;
  return [
    board.estimated && notice("Times are estimates, not measurements.", board.estimate_error),
    incomplete > 0 &&
      notice(
        `${counted(incomplete, "run")} ${incomplete === 1 ? "is" : "are"} incomplete.`,
        "Missing attempts count as failures, and ranges show how far the figures may yet rise.",
      ),
    board.differences.length > 0 &&
      notice("Ranked apart from the first board:", `${board.differences.join("; ")}.`),
  ];
}

// Gives a function that draws the charts again.
function showBoard(board, holder) {
  const search = html("input", {
    type: "search",
    placeholder: "Filter runs",
    "aria-label": "Filter runs",
    oninput: () => updateAll(),
  });
  const state = {
    board,
    level: "all",
    showsRun: ({ run }) =>
      `${run.name} ${run.model}`.toLowerCase().includes(search.value.trim().toLowerCase()),
  };
  const chooseLevel = (key) => {
    state.level = key;
    updateAll();
  };
  const levels = board.levels.map((level) => [level.key, level.title]);
  const controls = [
    levels.length > 1 && choices("Level", levels, state.level, chooseLevel),
    board.levels[0].standings.length > 1 && search,
  ];
  const charts = chartsSection(state);
  const sections = [leaderboardSection(state, controls), charts, gridSection(state)];
  const updateAll = () => {
    for (const section of sections) section.update();
  };
  refill(
    holder,
    facts([...board.conditions, ["each problem", sharedEffort(board)]], "conditions"),
    boardNotices(board),
    sections.map((section) => section.element),
    methodSection(board),
  );
  updateAll();
  return charts.update;
}

function runCount(board) {
  return counted(board.levels[0].standings.length, "run");
}

// For more boards than fit above the leaderboard as cards.
function boardMenu(choose) {
  const option = (board, i) => {
    const problems = Object.fromEntries(board.conditions)["problem set"];
    const title = `${i + 1}. ${board.title}${board.estimated ? " (estimated)" : ""}`;
    return html("option", {}, [title, `problems: ${problems}`, runCount(board)].join(" · "));
  };
  const onchange = (event) => choose(report.boards[event.target.selectedIndex]);
  const menu = html("select", { onchange }, report.boards.map(option));
  return html("p", { class: "boards" }, html("label", {}, `${report.boards.length} boards `, menu));
}

function boardPicker(choose) {
  if (report.boards.length > 4) return boardMenu(choose);
  const options = report.boards.map((board) => {
    const details = [runCount(board), ...board.differences];
    const name = html("strong", {}, board.title);
    const tag = board.estimated && html("span", { class: "tag" }, "estimated");
    return [board, [name, tag, html("span", { class: "small" }, details.join(" · "))]];
  });
  const picker = choices("Board", options, report.boards[0], choose);
  picker.classList.add("boards");
  return picker;
}

function navigation(redraw) {
  const root = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const button = html("button", {
    type: "button",
    onclick: () => setDark(root.dataset.theme !== "dark"),
  });
  const setDark = (isDark) => {
    root.dataset.theme = isDark ? "dark" : "light";
    refill(button, isDark ? "Light" : "Dark");
    redraw();
  };
  setDark(prefersDark.matches);
  prefersDark.addEventListener("change", () => setDark(prefersDark.matches));
  const link = (name) => html("a", { href: `#${name.toLowerCase()}` }, name);
  return html(
    "nav",
    {},
    report.boards.length > 0 && ["Charts", "Problems", "Method"].map(link),
    button,
  );
}

function start() {
  const main = document.querySelector("main");
  let drawCharts = () => {};
  document.querySelector("body > header").append(navigation(() => drawCharts()));
  if (report.boards.length === 0) {
    const advice = ["No runs are stored. ", html("code", {}, "warpmark demo"), " makes one."];
    refill(main, html("section", {}, html("p", {}, advice)));
    return;
  }
  const holder = html("div");
  const choose = (board) => {
    drawCharts = showBoard(board, holder);
  };
  refill(main, report.boards.length > 1 && boardPicker(choose), holder);
  choose(report.boards[0]);
  let width = main.clientWidth;
  addEventListener("resize", () => {
    if (width !== main.clientWidth) drawCharts();
    width = main.clientWidth;
  });
}

start();
