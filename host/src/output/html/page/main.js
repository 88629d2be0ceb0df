// Starts the page. Each section of the page watches the fields of the state that it is drawn from (see `state.js`).

import { readAddress } from "./address.js";
import { showChosen } from "./chosen.js";
import { showCursor } from "./cursor.js";
import { byId, element, fill } from "./dom.js";
import { startEvents } from "./events.js";
import { duration, printable } from "./format.js";
import { showHeadline } from "./headline.js";
import { MOST_STACKED, busiest, paintLoad, startLoad } from "./load.js";
import { dealColours } from "./palette.js";
import { startPart } from "./part.js";
import { startSearch } from "./search.js";
import { followAddress, jump, report, shownRun, state, update, watch } from "./state.js";
import { showTables } from "./tables.js";
import { repaint, startTimeline } from "./timeline.js";
import { showWakers } from "./wakers.js";

function paintAll() {
  paintLoad();
  repaint();
  showChosen();
}

/** Applies the light or the dark theme. It follows the system's setting until the reader presses the button. */
function startTheme() {
  const wish = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (state.theme ? state.theme === "dark" : wish.matches);
  const apply = () => {
    document.documentElement.classList.toggle("dark", isDark());
    byId("theme").textContent = isDark() ? "Light" : "Dark";
  };
  wish.addEventListener("change", () => {
    apply();
    paintAll();
  });
  byId("theme").addEventListener("click", () => update({ theme: isDark() ? "light" : "dark" }));
  watch(["theme"], apply);
}

function startRuns() {
  const runs = /** @type {HTMLSelectElement} */ (byId("run"));
  fill(runs, ...report.runs.map((run, index) => element("option", `Run ${index}: ${duration(run.duration_ns)}${run.fault ? ", with a fault" : ""}`)));
  runs.hidden = report.runs.length < 2;
  runs.addEventListener("change", () => jump(() => update({ ...readAddress(report, `#run=${runs.selectedIndex}`), search: state.search, theme: state.theme })));
  watch([], () => {
    runs.selectedIndex = state.run;
    // There are few colours, so the busiest tasks get theirs first, and then the spans in the order of their table.
    // That way the names which fill most of the screen are the least likely to share a colour.
    const spans = shownRun().tables.find(({ id }) => id === "spans")?.rows.map(({ cells }) => cells[0]) ?? [];
    dealColours([...busiest().slice(0, MOST_STACKED).map(({ name }) => name), ...spans]);
    showHeadline();
    showTables();
    showWakers();
  });
}

if (report.title) {
  fill(byId("title"), report.title);
  document.title = `${printable(report.title)}: trace report`;
}
startTheme();
startRuns();
startSearch();
startTimeline();
startLoad();
watch(["choice", "instance", "theme"], showChosen);
watch(["at"], showCursor);
startPart();
startEvents();
addEventListener("resize", paintAll);
addEventListener("hashchange", followAddress);
