// A correct answer's timing samples and profile.

import { percent, rounded } from "./data.js";
import { facts, html, scroller, svg } from "./dom.js";
import { currentTheme, label, linearAxis, marker, picture, seriesStyle } from "./plot.js";

const flagMeanings = {
  clock_disagrees: "the device's time was far below the call's, so the judge's clock is used",
  records_lost: "half the rounds had no device time, so the judge's clock is used",
  below_roofline: "faster than the GPU can do the reference's work",
  throttled: "the GPU was slowed by heat or power",
  gpu_shared: "another process was using the GPU",
};

function microseconds(us) {
  return `${rounded(us, 4)} µs`;
}

// A dot for each sample, in the order of the rounds from top to bottom, and a line at the median.
function samplesPicture(timing, width) {
  const theme = currentTheme();
  const sides = [
    ["reference", timing.reference_samples_us, timing.reference_us],
    ["answer", timing.answer_samples_us, timing.answer_us],
  ];
  const axis = linearAxis("", Math.max(...sides.flatMap(([, samples]) => samples)));
  const across = (us) => 72 + axis.place(us) * (width - 100);
  const line = (us, y1, y2, stroke) =>
    svg("line", { x1: across(us), x2: across(us), y1, y2, stroke });
  const ticks = axis.ticks.map((tick) => [
    line(tick, 0, 84, theme.rule),
    label(across(tick), 98, axis.format(tick), theme.muted, "middle"),
  ]);
  const rows = sides.map(([name, samples, median], side) => {
    const top = 8 + side * 40;
    const dot = (us, i) =>
      marker(
        seriesStyle(1 - side, theme),
        across(us),
        top + (28 * (i + 0.5)) / samples.length,
        microseconds(us),
      );
    return [
      label(62, top + 18, name, theme.ink, "end"),
      svg("g", { "fill-opacity": samples.length > 5 ? 0.55 : 1 }, samples.map(dot)),
      line(median, top - 3, top + 31, theme.ink),
    ];
  });
  const unit = label(62, 98, "µs", theme.muted, "end");
  return picture("The time of each call", { width, theme }, 104, [ticks, rows, unit]);
}

export function timingView(timing, width) {
  const method =
    {
      estimate: "estimated by the virtual device, not measured",
      imported: "recorded by another harness",
    }[timing.source] ?? `${timing.source}, the median of ${timing.answer_samples_us.length}`;
  return [
    html("div", { class: "samples" }, samplesPicture(timing, width)),
    facts([
      ["Source", method],
      ["Reference", microseconds(timing.reference_us)],
      ["Answer", microseconds(timing.answer_us)],
      [
        timing.source === "estimate" ? "Interval" : "95% interval",
        timing.speedup_interval?.map((end) => `${end.toFixed(3)}×`).join(" to "),
      ],
      ["In its own kernels", timing.own_kernel_share !== null && percent(timing.own_kernel_share)],
      ["⚑ Doubtful", timing.flags.map((flag) => flagMeanings[flag] ?? flag).join("; ")],
    ]),
  ];
}

function callRows(title, call) {
  const header = [title, "Time", "Calls", "Grid × block", "Registers", "Shared bytes", "Occupancy"];
  const kernels = call.kernels.map((kernel) => [
    [html("code", {}, kernel.name), html("div", { class: "muted" }, kernel.diagnosis)],
    microseconds(kernel.time_us),
    kernel.launches,
    `(${kernel.grid}) × (${kernel.block})`,
    kernel.registers,
    kernel.shared_bytes,
    percent(kernel.occupancy),
  ]);
  const operators = call.operators.map((operator) => [
    html("code", {}, operator.name),
    operator.time_us ? microseconds(operator.time_us) : "",
    operator.calls,
  ]);
  const omitted = call.omitted > 0 ? [[`and ${call.omitted} more`]] : [];
  const row = (tag, cells) =>
    html(
      "tr",
      {},
      header.map((_, i) => html(tag, {}, cells[i])),
    );
  const rows = [...kernels, ...operators, ...omitted].map((cells) => row("td", cells));
  return html("tbody", {}, row("th", kernels.length > 0 ? header : header.slice(0, 3)), rows);
}

export function profileView(profile) {
  const { memory_us, compute_us } = profile.roofline;
  return [
    facts([
      ["Diagnosis", profile.diagnosis],
      [
        "Roofline",
        `${microseconds(memory_us)} for memory, ${microseconds(compute_us)} for arithmetic`,
      ],
      ["Times", profile.counter_source === "emulator" && "estimated, not measured"],
      ...profile.notes.map((note) => ["Note", note]),
    ]),
    scroller(
      "Kernels and operators",
      html(
        "table",
        {},
        callRows("Answer", profile.answer),
        callRows("Reference", profile.reference),
      ),
    ),
  ];
}
