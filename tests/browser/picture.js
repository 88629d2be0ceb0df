// Usage: node picture.js REPORT PICTURE [NAME] [dark]
// Takes a picture of a report, down to the details of the span or task NAME if one is chosen.

import { viewAfter, withReport } from "./page.js";

const [report, path, name, scheme] = process.argv.slice(2);
await withReport(
  report,
  async (page) => {
    if (name) await viewAfter(page, () => page.getByRole("button", { name, exact: true }).first().click());
    await page.mouse.move(0, 0);
    const details = await page.locator("#chosen").evaluate((section) => section.getBoundingClientRect().bottom + scrollY);
    const clip = name ? { x: 0, y: 0, width: 1280, height: details + 8 } : undefined;
    await page.screenshot({ path, fullPage: true, clip });
  },
  scheme === "dark" ? "dark" : "light",
);
