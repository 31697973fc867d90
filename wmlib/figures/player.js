// Plays the sprite sheets that film.py writes. It is inlined on one line: end statements with ";".
customElements.get("wm-player") || customElements.define("wm-player", class extends HTMLElement {
  async connectedCallback() {
    // The parser may not have added the poster yet, which would then stay beneath the film.
    if (document.readyState == "loading") await new Promise((go) => addEventListener("DOMContentLoaded", go));
    if (this.film) return;
    const film = (this.film = JSON.parse(this.dataset.config));
    await Promise.all(film.scenes.map(async (scene) => {
      const image = Object.assign(new Image(), { src: scene.sheet });
      await image.decode();
      scene.pixels = new OffscreenCanvas(image.width, image.height).getContext("2d", { willReadFrequently: true });
      scene.pixels.drawImage(image, 0, 0);
    }));
    this.build();
    this.choose(film.first);
    this.play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
    new IntersectionObserver((seen) => (this.visible = seen.at(-1).isIntersecting)).observe(this);
    // After Back, a browser may put its own memory into the controls.
    addEventListener("pageshow", () => setTimeout(() => this.choose(+(this.chooser?.value ?? film.first))));
    addEventListener("beforeprint", () => this.freeze());
    matchMedia("print").addEventListener("change", (media) => media.matches && this.freeze());
    setInterval(() => this.playing && this.visible && this.tick(), 125);
  }

  add(parent, tag, properties = {}) {
    return parent.appendChild(Object.assign(document.createElement(tag), properties));
  }

  build() {
    const { film, add } = this;
    this.replaceChildren();
    if (film.scenes.length > 1) {
      const row = add(add(this, "div", { className: "controls" }), "label", { className: "grow", textContent: film.choice });
      this.chooser = film.slider
        ? add(row, "input", { type: "range", max: film.scenes.length - 1 })
        : add(row, "select");
      if (film.slider) this.chosen = add(row, "output");
      else film.scenes.forEach((scene, i) => add(this.chooser, "option", { value: i, textContent: scene.name }));
      Object.assign(this.chooser, { className: "choice", autocomplete: "off" });
      this.chooser.value = film.first;
      this.chooser.oninput = () => this.choose(+this.chooser.value);
    }
    this.panels = add(this, "div", { className: "panels", role: "img", ariaLabel: film.alt });
    const controls = add(this, "div", { className: "controls" });
    this.button = add(controls, "button", { type: "button", onclick: () => this.play(!this.playing) });
    const row = add(controls, "label", { className: "grow", textContent: "Frame" });
    this.scrub = add(row, "input", { type: "range", className: "frame", value: 0, autocomplete: "off" });
    this.scrub.oninput = () => { this.play(false); this.draw(); };
    this.counter = add(row, "output", { ariaLive: "off" });
    if (film.diverging) {
      const option = add(controls, "label", { className: "difference" });
      this.minus = add(option, "input", { type: "checkbox", autocomplete: "off", oninput: () => this.draw() });
      option.append("Difference from " + film.scenes[0].panels[0].name);
    }
    if (film.smoke) this.scale = add(controls, "span", { className: "scale" });
  }

  choose(index) {
    const scene = (this.scene = this.film.scenes[index]), [frames, height, width] = scene.shape;
    const count = scene.panels.length;
    if (this.chosen) this.chosen.value = this.chooser.ariaValueText = scene.name;
    this.scrub.max = frames - 1;
    this.panels.replaceChildren();
    this.panels.style.setProperty("--wide", Math.ceil(count / Math.ceil(count / 5)));
    this.panels.style.setProperty("--narrow", count == 4 ? 2 : Math.min(count, 3));
    this.canvases = scene.panels.map((panel) => {
      const box = this.add(this.panels, "div", { className: "panel" });
      this.add(box, "span", { textContent: panel.name });
      const canvas = this.add(box, "canvas", { width, height });
      canvas.style.borderColor = panel.colour;
      return canvas;
    });
    this.draw();
  }

  play(playing) {
    this.playing = playing;
    this.button.textContent = playing ? "Pause" : "Play";
  }

  freeze() {
    if (this.playing || +this.scrub.value == 0) this.scrub.value = this.film.still;
    this.play(false);
    this.draw();
  }

  tick() {
    // Rest on the first and last frames, so that they can be read.
    const frame = +this.scrub.value, last = +this.scrub.max;
    if ((frame == 0 || frame == last) && (this.rest = (this.rest || 0) + 1) < 7) return;
    this.rest = 0;
    this.scrub.value = frame == last ? 0 : frame + 1;
    this.draw();
  }

  draw() {
    const { top, smoke, diverging } = this.film, [, height, width] = this.scene.shape;
    const frame = (this.counter.value = +this.scrub.value), minus = this.minus?.checked;
    const cut = (panel) => this.scene.pixels.getImageData(panel * width, frame * height, width, height);
    const first = cut(0).data;
    this.canvases.forEach((canvas, panel) => {
      const image = cut(panel), pixels = image.data, subtract = minus && panel > 0;
      for (let i = 0; smoke && i < pixels.length; i += 4) {
        const place = subtract ? 0.5 + (pixels[i] - first[i]) / top : pixels[i] / top;
        const at = 6 * Math.round(64 * Math.min(1, Math.max(0, place)));
        const rgb = parseInt((subtract ? diverging : smoke).slice(at, at + 6), 16);
        pixels.set([rgb >> 16, (rgb >> 8) & 255, rgb & 255], i);
      }
      canvas.getContext("2d").putImageData(image, 0, 0);
    });
    if (!smoke) return;
    const bar = document.createElement("i"), stops = (minus ? diverging : smoke).match(/.{6}/g);
    bar.style.background = `linear-gradient(to right, #${stops.join(", #")})`;
    this.scale.replaceChildren(minus ? `−${top / 2} or less` : "0", bar, minus ? `+${top / 2} or more` : `${top} particles`);
  }
});
