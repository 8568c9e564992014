// The ranked table. Its figures are the very texts that `warpmark score` prints.

import { effortOf, entriesOf, sharedEffort, shareName } from "./data.js";
import { html, refill, scroller } from "./dom.js";

// "37.5% [31, 44]" as a figure and its interval.
function figureWithInterval(text, prefix = "") {
  const [figure, interval] = text.split(/ (?=\[)/);
  return [
    html("span", { class: "figure" }, prefix, figure.replace("-", "–").replace("x", "×")),
    interval && html("span", { class: "small" }, ` ${interval}`),
  ];
}

function meter(score, p) {
  const span = (kind, [from, to]) =>
    html("span", { class: kind, style: `left: ${100 * from}%; width: ${100 * (to - from)}%` });
  const interval = score.complete && score.fast_p_interval[p];
  return html(
    "span",
    { class: "meter", "aria-hidden": true },
    span("possible", [0, score.fast_p_upper[p]]),
    span("reached", [0, score.fast_p[p]]),
    interval && span("interval", interval),
  );
}

function runCell({ label, run, score }, showsEffort) {
  return html(
    "th",
    { class: "run", scope: "row" },
    html("bdi", {}, label),
    !score.complete && html("span", { class: "tag" }, "incomplete"),
    run.imported && html("span", { class: "tag" }, "imported"),
    html("span", { class: "small" }, run.model, showsEffort && ` · ${effortOf(run)}`),
  );
}

function rankCell([best, worst]) {
  const text =
    best === worst ? best : [`${best}–${worst}`, html("span", { class: "small" }, "tie")];
  return html("td", { class: "rank" }, text);
}

// `key` gives what a column is sorted by, and `cell` its element.
function columnsOf(board) {
  const shares = ["0", "1", "2"].map((p, i) => ({
    title: shareName(p, board),
    p,
    key: (entry) => entry.score.fast_p[p],
    cell: (entry) => html("td", {}, figureWithInterval(entry.cells[i]), meter(entry.score, p)),
  }));
  return [
    {
      title: "Run",
      isAscending: true,
      key: (entry) => entry.label,
      cell: (entry) => runCell(entry, !sharedEffort(board)),
    },
    ...shares,
    {
      title: board.estimated ? "Geomean (est.)" : "Geomean speedup",
      key: (entry) => entry.score.geomean_speedup?.value ?? null,
      cell: (entry) =>
        html("td", {}, figureWithInterval(entry.cells[3], entry.geomean_within_noise && "≈")),
    },
    {
      title: "Cost",
      kind: "number",
      isAscending: true,
      key: (entry) => entry.score.usage.cost,
      cell: (entry) => html("td", { class: "number" }, entry.cells[4].replace("-", "–")),
    },
  ];
}

// A missing figure goes last either way.
function sortEntries(entries, key, isAscending) {
  return entries.sort((first, second) => {
    const [a, b] = [key(first), key(second)];
    if (a === null || b === null) return (a === null) - (b === null);
    const order = typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b;
    return isAscending ? order : -order;
  });
}

function readingNotes(board, p, entries) {
  const any = (holds) => entries.some((entry) => holds(entry.score));
  return [
    `fast_p is the share of problems that are correct and over p times as fast as the reference.`,
    `Ranks are by fast_${p}, and a span of ranks is a tie that the data cannot break.`,
    "Brackets and whiskers are 95% intervals over problems.",
    any((score) => score.fast_p_upper[2] > score.fast_p[2]) &&
      "A range ends where it would if every unfinished, unsupported or untimed attempt scored.",
    any((score) => score.fast_p_upper[1] > score.fast_p[1]) &&
      board.estimated &&
      board.headline_p !== "0" &&
      "An estimate counts by the low end of its interval, and in a range by the high end.",
    "The geomean is of correct samples alone, and ≈ marks a speedup within noise of 1.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function leaderboardSection(state, controls) {
  const { board } = state;
  const columns = columnsOf(board);
  let rankedBy = board.headline_p;
  let sorted = columns.find((column) => column.p === rankedBy);
  let isAscending = false;
  const body = html("tbody");
  const notes = html("p", { class: "small" });
  const headers = columns.map((column) => {
    const onclick = () => {
      isAscending = column === sorted ? !isAscending : Boolean(column.isAscending);
      sorted = column;
      rankedBy = column.p ?? rankedBy;
      update();
    };
    const button = html("button", { type: "button", onclick }, column.title);
    return html("th", { scope: "col", class: column.kind }, button);
  });
  const update = () => {
    headers.forEach((header, i) => {
      header.ariaSort = columns[i] !== sorted ? null : isAscending ? "ascending" : "descending";
    });
    const entries = entriesOf(board, state.level).filter(state.showsRun);
    const row = (entry) =>
      html(
        "tr",
        { class: entry.score.complete ? null : "incomplete" },
        rankCell(entry.ranks[rankedBy]),
        columns.map((column) => column.cell(entry)),
      );
    refill(body, sortEntries(entries, sorted.key, isAscending).map(row));
    refill(
      notes,
      entries.length > 0 ? readingNotes(board, rankedBy, entries) : "No run matches the filter.",
    );
  };
  const head = html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "Rank"), headers));
  const element = html(
    "section",
    { id: "leaderboard" },
    html("div", { class: "bar" }, html("h2", {}, "Leaderboard"), controls),
    scroller("Leaderboard", html("table", {}, head, body)),
    notes,
  );
  return { element, update };
}
