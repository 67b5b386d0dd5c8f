// Decodes the frames of encoding.py, draws them on a canvas and plays their sounds. It loads nothing.
"use strict";
const Pictures = (() => {
  const [KIND, KEY, X, Y, ANGLE, COLOR, REST] = [0, 1, 2, 3, 4, 5, 6];
  const FONT = '"Liberation Sans", Arial, system-ui, sans-serif';
  const MOST_TINTS = 512;
  // A count that falls and rises again within this time was rewound, and is not played twice.
  const REWIND_MS = 1000;
  const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const bitmapOf = (base64) => createImageBitmap(new Blob([bytesOf(base64)]));

  /** The picture that `frame` makes of the picture `before`, which stays as it is. */
  function decode(before, frame) {
    const old = frame.whole ? { shapes: [], hud: [], sounds: [], insets: [] } : before;
    return {
      box: frame.box ?? old.box,
      sounds: frame.sounds ?? old.sounds,
      shapes: edited(old.shapes, frame.shapes),
      hud: edited(old.hud, frame.hud),
      insets: frame.insets?.map((inset, n) => ({ place: inset.slice(0, 4), inner: decode(old.insets[n]?.inner, inset[4]) })) ?? old.insets,
    };
  }

  function edited(old, edits) {
    if (!edits) return old;
    const rows = [];
    for (const edit of edits) {
      if (typeof edit[0] === "string") rows.push(edit);
      else if (edit.length === 2) for (let n = 0; n < edit[1]; n++) rows.push(old[edit[0] + n]);
      else {
        const row = [...old[edit[0]]];
        for (let at = 1; at < edit.length; at += 2) row[edit[at]] = edit[at + 1];
        rows.push(row);
      }
    }
    return rows;
  }

  /** The rows, with each keyed one moved `back` of the way to where it was in `old`. */
  function interpolated(rows, old, back) {
    if (back <= 0 || rows === old) return rows;
    const was = new Map(old.filter((row) => row[KEY]).map((row) => [row[KEY], row]));
    return rows.map((row) => {
      const from = was.get(row[KEY]);
      if (!from || from === row || from[KIND] !== row[KIND] || [...from, ...row].includes(null)) return row;
      const moved = [...row];
      const slide = (field) => (moved[field] += (from[field] - row[field]) * back);
      [X, Y].forEach(slide);
      const turn = from[ANGLE] - row[ANGLE];
      moved[ANGLE] += (turn - 360 * Math.round(turn / 360)) * back;
      if (row[KIND] === "line") [REST, REST + 1].forEach(slide);
      if (row[KIND] === "polygon" && from.length === row.length) for (let at = REST; at < row.length; at++) slide(at);
      return moved;
    });
  }

  /** Draws pictures as large as the canvas is on the page. `onload` is called when an image has become ready. */
  class Painter {
    constructor(canvas, onload = () => {}) {
      Object.assign(this, { canvas, onload, pen: canvas.getContext("2d"), area: [0, 0, 1, 1] });
      Object.assign(this, { images: new Map(), tints: new Map(), bitmaps: [] });
    }

    /** Takes a frame's `files`. */
    load(files = {}) {
      for (const [number, [kind, base64]] of Object.entries(files)) {
        if (kind !== "image") continue;
        bitmapOf(base64).then((image) => {
          this.images.set(+number, image);
          this.tints.clear();
          this.onload();
        });
      }
    }

    /** Draws `picture`, or the moment `alpha` (0 to 1) of the way from `before` to it. */
    draw(picture, before = null, alpha = 1) {
      const { canvas } = this;
      const size = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
      if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
      this.bitmapsDrawn = 0;
      this.area = this.fit(picture, before ?? picture, 1 - alpha, [0, 0, ...size]);
    }

    /** Draws a picture in the middle of `room` (x, y, width and height in pixels), and returns where its box is. */
    fit(picture, old, back, room) {
      const { pen } = this;
      const [left, bottom, width, height] = [0, 1, 2, 3].map((n) => picture.box[n] + (old.box[n] - picture.box[n]) * back);
      const scale = Math.min(room[2] / width, room[3] / height);
      const [wide, high] = [Math.round(width * scale), Math.round(height * scale)];
      const [x, y] = [Math.round(room[0] + (room[2] - wide) / 2), Math.round(room[1] + (room[3] - high) / 2)];
      pen.save();
      pen.resetTransform();
      pen.fillStyle = picture.box[4].slice(0, 7);
      pen.fillRect(...room);
      pen.beginPath();
      pen.rect(x, y, wide, high);
      pen.clip();
      for (const row of interpolated(picture.shapes, old.shapes, back)) this.shape(row, x - left * scale, y + high + bottom * scale, scale);
      picture.insets.forEach(({ place, inner }, number) => {
        const [across, up, w, h] = place.map((side) => side * scale);
        if (w >= 1 && h >= 1) this.fit(inner, old.insets[number]?.inner ?? inner, back, [x + across - w / 2, y + high - up - h / 2, w, h]);
      });
      for (const row of interpolated(picture.hud, old.hud, back)) this.shape(row, x, y + high, scale);
      pen.restore();
      return [x, y, wide, high];
    }

    /** Where a pointer event is in the picture's box: [0, 0] is the lower left corner, and [1, 1] the upper right. */
    place(event) {
      const [x, y, wide, high] = this.area;
      const page = this.canvas.getBoundingClientRect();
      const [across, down] = [event.clientX - page.left, event.clientY - page.top].map((n) => n * devicePixelRatio);
      return [(across - x) / wide, 1 - (down - y) / high];
    }

    shape(row, originX, originY, scale) {
      // A null was NaN or infinite, so the shape is nowhere.
      if (row.includes(null)) return;
      const { pen } = this;
      const [kind, key, , , angle, color, ...rest] = row;
      const [x, y] = [originX + row[X] * scale, originY - row[Y] * scale];
      const [a, b, c] = rest.map((size) => (typeof size === "number" ? size * scale : 0));
      pen.setTransform(1, 0, 0, 1, x, y);
      if (angle) pen.rotate((-angle * Math.PI) / 180);
      pen.fillStyle = pen.strokeStyle = color;
      pen.beginPath();
      if (kind === "circle") {
        pen.arc(0, 0, Math.max(0, a), 0, 2 * Math.PI);
        pen.fill();
      } else if (kind === "line") {
        pen.lineWidth = Math.max(c, 1);
        pen.moveTo(0, 0);
        pen.lineTo(a, -b);
        pen.stroke();
      } else if (kind === "polygon") {
        for (let at = 0; at < rest.length; at += 2) pen.lineTo(rest[at] * scale, -rest[at + 1] * scale);
        pen.fill("evenodd");
      } else if (kind === "text") {
        pen.font = `bold ${a}px ${FONT}`;
        pen.textAlign = rest[2];
        if (a >= 1) pen.fillText(rest[1], 0, a * 0.35);
      } else if (kind === "sprite") this.image(this.tinted(rest[2], color), a, b, 2, color);
      else if (kind === "pixels") this.image(this.bitmap(rest[2]), a, b, 1, color);
      else this.rect(kind, Math.abs(a), Math.abs(b), color, key || angle ? null : [x, y]);
    }

    /** With its `centre` given, a rectangle's edges are rounded to pixels, which leaves no gap between neighbours. */
    rect(style, wide, high, color, centre) {
      const { pen } = this;
      let [left, top] = [-wide / 2, -high / 2];
      if (centre && Math.min(wide, high) >= 1) {
        [left, top] = [Math.round(centre[0] + left) - centre[0], Math.round(centre[1] + top) - centre[1]];
        wide = Math.round(centre[0] + wide / 2) - centre[0] - left;
        high = Math.round(centre[1] + high / 2) - centre[1] - top;
      }
      const side = Math.min(wide, high);
      const inset = (by, corner) => {
        pen.beginPath();
        pen.roundRect(left + by, top + by, wide - 2 * by, high - 2 * by, corner);
      };
      if (style === "outline") {
        pen.lineWidth = side > 100 ? 2 : Math.max(1, side * 0.065);
        side > 100 ? inset(1, 0) : inset(side * 0.08, side * 0.1);
        pen.stroke();
      } else if (style === "block" && side >= 6) {
        inset(side * 0.035, side * 0.13);
        pen.fill();
        const bevel = (pen.fillStyle = pen.createLinearGradient(0, top, 0, top + high));
        ["#ffffff60", "#ffffff10", "#00000050"].forEach((shade, stop) => bevel.addColorStop(stop / 2, shade));
        pen.globalAlpha = opacity(color);
        pen.fill();
        pen.globalAlpha = 1;
        pen.fillStyle = color;
        inset(side * 0.135, side * 0.05);
        if (opacity(color) === 1) pen.fill();
      } else pen.fillRect(left, top, wide, high);
    }

    /** An image that is enlarged `sharpFrom` times or more keeps sharp pixels. */
    image(image, wide, high, sharpFrom, color) {
      if (!image) return;
      const { pen } = this;
      pen.imageSmoothingEnabled = Math.min(Math.abs(wide) / image.width, Math.abs(high) / image.height) < sharpFrom;
      pen.globalAlpha = opacity(color);
      pen.scale(wide, high);
      pen.drawImage(image, -0.5, -0.5, 1, 1);
      pen.globalAlpha = 1;
    }

    tinted(number, color) {
      const [image, tint] = [this.images.get(number), color.slice(0, 7)];
      if (!image || tint === "#ffffff") return image;
      if (!this.tints.has(number + tint)) {
        if (this.tints.size >= MOST_TINTS) this.tints.clear();
        const pen = new OffscreenCanvas(image.width, image.height).getContext("2d");
        pen.drawImage(image, 0, 0);
        const pixels = pen.getImageData(0, 0, image.width, image.height);
        const shares = [1, 3, 5].map((at) => parseInt(tint.slice(at, at + 2), 16) / 255).concat(1);
        for (let at = 0; at < pixels.data.length; at++) pixels.data[at] *= shares[at & 3];
        pen.putImageData(pixels, 0, 0);
        this.tints.set(number + tint, pen.canvas);
      }
      return this.tints.get(number + tint);
    }

    /** A browser decodes a PNG in the background, so the bitmap before it is drawn until then. */
    bitmap(base64) {
      const held = (this.bitmaps[this.bitmapsDrawn++] ??= {});
      if (held.base64 !== base64 && !held.loading) {
        held.loading = bitmapOf(base64).then((image) => {
          held.image?.close();
          Object.assign(held, { base64, image, loading: null });
          this.onload();
        });
      }
      return held.image;
    }
  }

  const opacity = (color) => (color.length > 7 ? parseInt(color.slice(7), 16) / 255 : 1);

  /** Plays pictures' sounds. A browser allows sound only after a click or a key, so call `wake` from those events. */
  class Speaker {
    constructor() {
      Object.assign(this, { muted: false, audio: null, buffers: new Map(), loops: new Map(), played: new Map() });
    }

    /** Takes a frame's `files`. */
    load(files = {}) {
      for (const [number, [kind, base64]] of Object.entries(files)) {
        if (kind !== "sound") continue;
        this.audio ??= new AudioContext();
        this.audio.decodeAudioData(bytesOf(base64).buffer).then((buffer) => this.buffers.set(+number, buffer));
      }
    }

    wake() {
      this.audio?.resume();
    }

    /** Plays what has happened since the picture `before`, and keeps loops going. With no `picture`, loops stop. */
    play(picture = null, before = null) {
      const sounds = picture && !this.muted && this.audio?.state === "running" ? picture.sounds : [];
      const counts = new Map((before ?? picture)?.sounds.map(([file, key, count]) => [`${file} ${key}`, count]));
      const [loops, now] = [new Map(), performance.now()];
      for (const [event, at] of this.played) if (now - at > REWIND_MS) this.played.delete(event);
      for (const [file, key, count, volume, pitch, loop] of sounds) {
        const name = `${file} ${key}`;
        const rose = count > (counts.get(name) ?? 0) && !this.played.has(`${name} ${count}`);
        if (!this.buffers.has(file) || !(loop || rose)) continue;
        if (rose && counts.has(name)) this.played.set(`${name} ${count}`, now);
        const voice = (loop && (this.loops.get(name) ?? loops.get(name))) || this.start(file, loop);
        voice.gain.gain.value = Math.min(1, Math.max(0, volume));
        voice.source.playbackRate.value = Math.max(0.01, pitch);
        if (loop) loops.set(name, voice);
      }
      for (const [name, voice] of this.loops) if (!loops.has(name)) voice.source.stop();
      this.loops = loops;
    }

    start(file, loop) {
      const source = new AudioBufferSourceNode(this.audio, { buffer: this.buffers.get(file), loop });
      const gain = new GainNode(this.audio);
      source.connect(gain).connect(this.audio.destination);
      source.start();
      return { source, gain };
    }
  }

  return { decode, Painter, Speaker };
})();
