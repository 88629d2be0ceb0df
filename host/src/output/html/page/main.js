// Starts the page.

import { showChosen } from "./chosen.js";
import { byId, element, fill } from "./dom.js";
import { startEvents } from "./events.js";
import { showFlames } from "./flames.js";
import { duration, printable } from "./format.js";
import { showHeadline } from "./headline.js";
import { paintLoad, startLoad } from "./load.js";
import { colourOf } from "./palette.js";
import { startSearch } from "./search.js";
import { extent, readAddress, report, shownRun, state, update, watch } from "./state.js";
import { showTables } from "./tables.js";
import { repaint, startTimeline } from "./timeline.js";

function paintAll() {
  paintLoad();
  repaint();
}

function startTheme() {
  const [wish, { classList }] = [matchMedia("(prefers-color-scheme: dark)"), document.documentElement];
  const apply = (/** @type {boolean} */ isDark) => {
    classList.toggle("dark", isDark);
    byId("theme").textContent = isDark ? "Light" : "Dark";
    paintAll();
  };
  wish.addEventListener("change", () => apply(wish.matches));
  byId("theme").addEventListener("click", () => apply(!classList.contains("dark")));
  apply(wish.matches);
}

function startRuns() {
  const runs = /** @type {HTMLSelectElement} */ (byId("run"));
  fill(runs, ...report.runs.map((run, index) => element("option", `Run ${index}: ${duration(run.duration_ns)}${run.fault ? ", with a fault" : ""}`)));
  runs.hidden = report.runs.length < 2;
  runs.addEventListener("change", () => {
    const [from, to] = extent(runs.selectedIndex);
    update({ run: runs.selectedIndex, from, to, a: null, b: null, chosen: null });
  });
  watch(["layout"], () => {
    runs.selectedIndex = state.run;
    showHeadline();
    showTables();
    showFlames();
  });
}

if (report.title) {
  fill(byId("title"), report.title);
  document.title = `${printable(report.title)}: trace report`;
}
// The largest come first, and so differ most.
const namesIn = (/** @type {string} */ id) => shownRun().tables.find((table) => table.id === id)?.rows.flatMap(({ timing }) => shownRun().timings[timing ?? -1]?.name ?? []) ?? [];
[...namesIn("contexts").slice(0, 4), ...namesIn("spans")].forEach((name) => colourOf(name));
startRuns();
watch(["chosen", "rank", "layout"], showChosen);
startSearch();
startTimeline();
startEvents();
startLoad();
startTheme();
addEventListener("resize", paintAll);
addEventListener("hashchange", () => update(readAddress()));
