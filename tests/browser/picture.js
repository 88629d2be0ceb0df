// Usage: node picture.js REPORT PICTURE [NAME] [dark]
// Takes a picture of a report, with the span or task NAME chosen.

import { viewAfter, withReport } from "./page.js";

const [report, path, name, scheme] = process.argv.slice(2);
await withReport(
  report,
  async (page) => {
    if (name) await viewAfter(page, () => page.getByRole("button", { name, exact: true }).first().click());
    await page.mouse.move(0, 0);
    await page.screenshot({ path, fullPage: true });
  },
  scheme === "dark" ? "dark" : "light",
);
