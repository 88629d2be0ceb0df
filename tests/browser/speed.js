// Usage: node speed.js REPORT
// Prints the seconds until a report is first painted, and the milliseconds of its slowest redraw.

import { withReport } from "./page.js";

await withReport(process.argv[2], async (page) => {
  const figures = await page.evaluate(async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("timeline"));
    // Reading a pixel makes the browser finish its drawing.
    const finish = () => canvas.getContext("2d")?.getImageData(0, 0, 1, 1);
    await frame();
    finish();
    const opened = performance.now() / 1000;
    let slowest = 0;
    // At each scale: at the end of the run, which is in full detail, and back out.
    for (const key of [...Array(20).fill(["+", ...Array(6).fill("ArrowRight")]).flat(), ...Array(20).fill("-")]) {
      let began = 0;
      requestAnimationFrame(() => (began = performance.now()));
      document.dispatchEvent(new KeyboardEvent("keydown", { key }));
      await frame();
      finish();
      slowest = Math.max(slowest, performance.now() - began);
    }
    return [opened, slowest];
  });
  console.log(figures.join(" "));
});
