// Collects rectangles, and draws them grouped by colour. Each call to a canvas is slow, and a change of colour is the
// slowest.

export class Batch {
  constructor() {
    /** @type {Map<string | CanvasPattern, { x: number, y: number, width: number, height: number, alpha: number }[]>} */
    this.byStyle = new Map();
  }

  /**
   * Adds a rectangle. If it continues the last rectangle of the same style to the right, that one is widened instead.
   * @type {(style: string | CanvasPattern, x: number, y: number, width: number, height: number, alpha: number) => void}
   */
  add(style, x, y, width, height, alpha) {
    let own = this.byStyle.get(style);
    if (!own) this.byStyle.set(style, (own = []));
    const last = own.at(-1);
    if (last && last.x + last.width === x && last.y === y && last.height === height && last.alpha === alpha) last.width += width;
    else own.push({ x, y, width, height, alpha });
  }

  /** @param {CanvasRenderingContext2D} pen */
  draw(pen) {
    for (const [style, rectangles] of this.byStyle) {
      pen.fillStyle = style;
      for (const { x, y, width, height, alpha } of rectangles) {
        pen.globalAlpha = alpha;
        pen.fillRect(x, y, width, height);
      }
    }
    pen.globalAlpha = 1;
  }
}
