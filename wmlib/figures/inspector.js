// Shows the attribution that inspector.py writes. It is inlined on one line: end statements with ";".
customElements.get("wm-inspector") || customElements.define("wm-inspector", class extends HTMLElement {
  async connectedCallback() {
    // The parser may not have added the poster yet, which would then stay beneath the panels.
    if (document.readyState == "loading") await new Promise((go) => addEventListener("DOMContentLoaded", go));
    if (this.config) return;
    const config = (this.config = JSON.parse(this.dataset.config)), { blocks, frame } = config;
    [this.frames, this.crops] = await Promise.all([config.frames, config.crops].map(async (src) => {
      const image = Object.assign(new Image(), { src });
      await image.decode();
      const sheet = new OffscreenCanvas(image.width, image.height).getContext("2d");
      sheet.drawImage(image, 0, 0);
      return sheet.getImageData(0, 0, image.width, image.height).data.filter((_, i) => i % 4 == 0);
    }));
    const panel = (title) => `<div class="panel"><span>${title}</span><canvas width="448" height="448"></canvas></div>`;
    const titles = [`mosaic, V2: frame ${frame}`, "round that block, a frame earlier", "round its training example"];
    this.innerHTML = `<div class="panels">${titles.map(panel).join("")}<p aria-live="polite"></p></div>`;
    const [main] = (this.canvases = this.querySelectorAll("canvas"));
    Object.assign(main, { tabIndex: 0, role: "application", ariaLabel: "A mosaic frame. Choose a block with the arrow keys." });
    const point = (event) => {
      const block = (offset, side) => Math.max(0, Math.min(blocks - 1, Math.floor((blocks * offset) / side)));
      this.pick(block(event.offsetY, main.clientHeight), block(event.offsetX, main.clientWidth));
    };
    // A finger that moves is scrolling. A click pins its block, until that block is clicked again.
    main.onpointermove = (event) => event.pointerType == "mouse" && !this.pinned && point(event);
    main.onclick = (event) => {
      point(event);
      const place = `${this.row} ${this.column}`;
      this.pinned = this.pinned != place && place;
    };
    main.onkeydown = (event) => {
      const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
      if (!move) return;
      // The theme would otherwise turn the page.
      event.preventDefault();
      event.stopPropagation();
      this.pick((this.row + move[0] + blocks) % blocks, (this.column + move[1] + blocks) % blocks);
    };
    this.pick(blocks >> 1, blocks >> 1);
  }

  paint(canvas, side, count, [top, left, size]) {
    const pen = canvas.getContext("2d"), unit = canvas.width / side;
    for (let y = 0; y < side; y++) for (let x = 0; x < side; x++) {
      const at = 6 * Math.round((64 * count(y, x)) / this.config.top);
      pen.fillStyle = "#" + this.config.smoke.slice(at, at + 6);
      pen.fillRect(Math.floor(x * unit), Math.floor(y * unit), Math.ceil(unit), Math.ceil(unit));
    }
    Object.assign(pen, { strokeStyle: "#D55E00", lineWidth: 3 * size });
    pen.strokeRect(left * unit, top * unit, size * unit, size * unit);
  }

  pick(row, column) {
    Object.assign(this, { row, column });
    const { blocks, reach, source, contexts } = this.config, side = 2 * reach + 1, at = row * blocks + column;
    const count = (frame, y, x) => this.frames[(frame * blocks + ((y + blocks) % blocks)) * blocks + ((x + blocks) % blocks)];
    const [main, own, example] = this.canvases, patch = [reach - 1, reach - 1, 3];
    this.paint(main, blocks, (y, x) => count(1, y, x), [row, column, 1]);
    this.paint(own, side, (y, x) => count(0, row + y - reach, column + x - reach), patch);
    this.paint(example, side, (y, x) => this.crops[(at * side + y) * side + x], patch);
    this.querySelector("p").textContent =
      `Row ${row}, column ${column} has count ${count(1, row, column)}, copied from training video ${source.video[at]}, ` +
      `frame ${source.frame[at]}, row ${source.row[at]}, column ${source.column[at]}. ` +
      `The context was “${contexts[source.context[at]]}”, and the crowd is ${source.crowd[at].toLocaleString("en")}.`;
  }
});
