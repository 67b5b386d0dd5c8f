// Shows the blocks that inspector.py describes. Text from the recording only ever becomes a text node.
(async () => {
  const COLORS = { applied: "#58d68d", stale: "#f5be50", late: "#ff8f40", failed: "#ff6b6b", standIn: "#b48cff", outage: "#7a2d3b", idle: "#6a7390" };
  Object.assign(COLORS, { slow: COLORS.late, refused: COLORS.failed, unused: COLORS.idle, unfinished: COLORS.idle });
  const LEGEND = { applied: "applied", stale: "stale", late: "late", failed: "refused or no answer", outage: "outage", standIn: "stand-in" };
  const MISSES = ["stale", "slow", "late", "refused", "failed"];
  const KEPT_BLOCKS = 24;
  const MOST_ROWS = 2000;
  const FOLDED_FROM = 600; // A section of more characters starts folded.

  const byId = (id) => document.getElementById(id);
  const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  const blocks = new Map();
  /** The data of a block after `prepare`, or null if the page has no such block. */
  function block(name, prepare = (data) => data) {
    const held = blocks.get(name) ?? inflate(byId(name)).then(prepare);
    blocks.delete(name);
    blocks.set(name, held);
    if (blocks.size > KEPT_BLOCKS) blocks.delete(blocks.keys().next().value);
    return held;
  }

  async function inflate(holder) {
    if (!holder) return null;
    const bytes = Uint8Array.from(atob(holder.textContent), (letter) => letter.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  }

  const [index, files] = await Promise.all([block("index"), block("files")]);
  const { first, last, rate } = index;
  const outages = new Map(Object.entries(index.outages));
  const lanes = index.lanes.map((lane) => ({ ...lane, requests: [], members: new Set() }));
  const laneByName = new Map(lanes.map((lane) => [lane.name, lane]));
  const laneOf = index.names.map((name) => laneByName.get(name.split(".")[0]));
  let asked = 0;
  index.name.forEach((who, number) => {
    asked += index.askedAfter[number];
    const [name, outcome, fallback] = [index.names[who], index.outcome[number], !!index.fallback[number]];
    laneOf[who].requests.push({ number, name, asked, landed: asked + index.waited[number], outcome, fallback });
    laneOf[who].members.add(name);
  });

  let [tick, lane, member, span] = [first, lanes[0], null, Math.max(1, last - first)];
  let [playing, left, shown] = [null, first, 0];
  const unfolded = new Map();
  const painter = new Pictures.Painter(byId("game"), () => show());
  const speaker = new Pictures.Speaker();
  painter.load(files);
  speaker.load(files);

  /** The picture before a tick runs, and the decisions written on that tick. */
  async function tickAt(at) {
    const decode = (ticks) => {
      let picture = null;
      return ticks.map(([frame, written]) => ({ picture: (picture = Pictures.decode(picture, frame)), written: new Map(Object.entries(written)) }));
    };
    return (await block(`ticks-${Math.floor((at - first) / index.block)}`, decode))[(at - first) % index.block];
  }

  // The lanes

  function drawLane({ canvas, requests, members, brains }) {
    const [wide, high] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    const pen = Object.assign(canvas, { width: wide, height: high }).getContext("2d");
    const scale = wide / (span + 1);
    const layers = new Map(["outage", "unused", "unfinished", "applied", "standIn", ...MISSES].map((name) => [name, []]));
    /** Bars that touch become one, so a long run draws no more bars than it has pixels. */
    const add = (layer, from, to) => {
      if (to <= left || from > left + span) return;
      const start = Math.floor((from - left) * scale);
      const end = Math.max(start + (layer === "applied" ? 1 : 2), Math.floor((to - left) * scale) - (scale > 4 && layer !== "outage"));
      const before = layers.get(layer).at(-1);
      if (before && start >= before[0] && start <= before[1]) before[1] = Math.max(before[1], end);
      else layers.get(layer).push([start, end]);
    };
    for (const name of members) for (const period of outages.get(name) ?? []) add("outage", ...period);
    for (const { asked, landed, outcome, fallback } of requests) {
      if (!fallback || outcome === "applied") add(fallback ? "standIn" : outcome, asked, Math.max(landed, asked + 1));
    }
    for (const [layer, bars] of layers) {
      const [top, height] = { outage: [0, 1], standIn: [0.64, 0.26] }[layer] ?? [0.12, 0.42];
      pen.fillStyle = COLORS[layer];
      for (const [start, end] of bars) pen.fillRect(start, top * high, end - start, height * high);
    }
    pen.fillStyle = COLORS.idle;
    for (const [since] of brains.slice(1)) pen.fillRect((since - left) * scale, 0, 2, high);
    return pen.getImageData(0, 0, wide || 1, high || 1);
  }

  function drawLanes() {
    if (tick < left || tick > left + span) left = clamp(Math.round(tick - span / 2), first, Math.max(first, last - span));
    for (const one of lanes) {
      const view = `${left} ${span} ${one.canvas.clientWidth}`;
      if (one.view !== view) Object.assign(one, { view, image: drawLane(one) });
      const { width, height } = one.canvas;
      const pen = one.canvas.getContext("2d");
      pen.putImageData(one.image, 0, 0);
      pen.fillStyle = "#fff";
      pen.fillRect(((tick - left + 0.5) * width) / (span + 1) - devicePixelRatio, 0, 2 * devicePixelRatio, height);
      one.button.setAttribute("aria-current", one === lane);
    }
  }

  // The details

  function section(title, lines, inline = false) {
    if (!lines.length) return element("p", {}, title);
    const [text, kind] = [lines.join(inline ? " " : "\n"), title.replace(/\d+/g, "")];
    const rows = inline ? [text] : text.split("\n", MOST_ROWS).map((row) => element("div", {}, row));
    const made = element("details", { open: unfolded.get(kind) ?? text.length < FOLDED_FROM }, element("summary", {}, title), element("pre", {}, ...rows));
    made.firstChild.onclick = () => unfolded.set(kind, !made.open);
    return made;
  }

  async function card({ number, name, asked, landed, outcome, fallback }) {
    const at = Math.floor(number / index.block);
    const [label, notes, ahead, proven, words, fate, percept] = (await block(`requests-${at}`))[number % index.block];
    const reasons = (await block(`reasons-${at}`))?.[number] ?? [];
    let answer = words;
    if (!answer && ["applied", "slow"].includes(outcome)) {
      answer = landed >= first && landed < last ? ((await tickAt(landed)).written.get(name) ?? ["no change"]) : ["It landed outside the ticks of this page."];
    }
    const readings = Object.entries(percept).map(([sensor, value]) => `${sensor} = ${value}`);
    const made = element("article", {}, element("h3", {}, fallback ? `${label}, the fallback` : label), element("p", {}, fate));
    made.style.borderLeftColor = COLORS[fallback ? "standIn" : outcome];
    made.append(...notes.map((note) => element("p", { className: "note" }, note)));
    if (answer) made.append(section(proven ? "Answer" : "Answer, the best found in time", answer));
    if (readings.length) made.append(section(`Percept of tick ${asked + ahead}${ahead ? ", as anticipated" : ""}`, readings));
    made.append(...reasons.map((reason) => section(...reason)));
    return made;
  }

  async function details(at, written) {
    const parts = index.notes.map((note) => element("p", { className: "note" }, note));
    if (!lane) return [...parts, element("p", {}, "This recording has no slots.")];
    const name = member ?? [...lane.members][0] ?? lane.name;
    parts.unshift(element("h2", {}, `${name}, tick ${at}`));
    if (lane.members.size > 1) {
      const options = [...lane.members].map((one) => element("option", { selected: one === name }, one));
      const onchange = ({ target }) => choose(lane, [...lane.members][target.selectedIndex]);
      parts.push(element("select", { onchange, ariaLabel: "Element" }, ...options));
    }
    const outage = outages.get(name)?.find(([from, to]) => from <= at && at < to);
    if (outage) parts.push(element("p", { className: "alarm" }, `Uncovered from tick ${outage[0]} to tick ${outage[1] - 1}.`));
    parts.push(section(written.has(name) ? "Written on this tick" : "Nothing was written on this tick.", written.get(name) ?? []));
    for (const fallback of outage ? [false, true] : [false]) {
      const newest = lane.requests.findLast((one) => one.asked <= at && one.name === name && one.fallback === fallback);
      if (newest) parts.push(await card(newest));
    }
    return parts;
  }

  // Moving in time

  const clock = (at) => `${Math.floor(at / rate / 60)}:${((Math.floor((at / rate) * 100) / 100) % 60).toFixed(2).padStart(5, "0")}`;

  async function show() {
    const [at, turn] = [tick, ++shown];
    const { picture, written } = await tickAt(at);
    const parts = await details(at, written);
    if (turn !== shown) return;
    painter.draw(picture);
    drawLanes();
    byId("scrub").value = at;
    if (document.activeElement !== byId("tick")) byId("tick").value = at;
    byId("clock").textContent = `${clock(at)} of ${clock(last)}`;
    byId("details").replaceChildren(...parts);
    document.body.dataset.tick = at;
  }

  function go(to) {
    pause();
    if (Number.isFinite(to)) tick = clamp(Math.round(to), first, last);
    show();
  }

  function choose(chosen, name = null) {
    [lane, member] = [chosen, name];
    show();
  }

  function pause() {
    playing = null;
    byId("play").textContent = "Play";
    speaker.play();
  }

  async function toggle() {
    if (playing) return pause();
    speaker.wake();
    byId("play").textContent = "Pause";
    const run = (playing = { from: tick < last ? tick : first, since: performance.now() });
    let before = (await tickAt(run.from)).picture;
    while (playing === run) {
      tick = Math.min(last, run.from + Math.floor(((performance.now() - run.since) / 1000) * rate));
      const { picture } = await tickAt(tick);
      if (playing === run) speaker.play(picture, before);
      before = picture;
      if (tick === last) pause();
      await show();
      await new Promise(requestAnimationFrame);
    }
  }

  /** Goes to the chosen slot's next request that passes `test`, or with `back`, to the one before. */
  function jump(back, test = () => true) {
    const fits = (one) => !one.fallback && (!member || one.name === member) && test(one) && (back ? one.asked < tick : one.asked > tick);
    const found = lane?.requests[back ? "findLast" : "find"](fits);
    if (!found) return;
    if (lane.members.size > 1) member = found.name;
    go(found.asked);
  }

  function zoom(factor) {
    span = clamp(Math.round(span * factor), Math.min(20, last - first), Math.max(1, last - first));
    left = Infinity;
    drawLanes();
  }

  const isMiss = (one) => MISSES.includes(one.outcome);
  const turnLane = (by) => lane && choose(lanes[clamp(lanes.indexOf(lane) + by, 0, lanes.length - 1)]);
  const KEYS = {
    ArrowLeft: (event) => go(tick - (event.shiftKey ? rate : 1)),
    ArrowRight: (event) => go(tick + (event.shiftKey ? rate : 1)),
    ArrowUp: () => turnLane(-1),
    ArrowDown: () => turnLane(1),
    Home: () => go(first),
    End: () => go(last),
    " ": toggle,
    r: () => jump(false),
    R: () => jump(true),
    m: () => jump(false, isMiss),
    M: () => jump(true, isMiss),
    "+": () => zoom(0.25),
    "=": () => zoom(0.25),
    "-": () => zoom(4),
  };
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("#tick, select") || (event.key === " " && event.target.matches("summary"));
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !KEYS[event.key]) return;
    event.preventDefault();
    KEYS[event.key](event);
  });
  const BUTTONS = { back: "ArrowLeft", play: " ", forward: "ArrowRight", "next-request": "r", "next-miss": "m", "zoom-in": "+", "zoom-out": "-" };
  for (const [id, key] of Object.entries(BUTTONS)) byId(id).onclick = KEYS[key];
  for (const input of [byId("scrub"), byId("tick")]) {
    Object.assign(input, { min: first, max: last, value: first, oninput: () => go(input.valueAsNumber) });
  }
  byId("sound").hidden = !Object.values(files).some(([kind]) => kind === "sound");
  byId("sound").onclick = () => byId("sound").setAttribute("aria-pressed", !(speaker.muted = !speaker.muted));

  for (const one of lanes) {
    const title = one.brains.map(([since, label]) => (since ? `${label} from tick ${since}` : label)).join(", ");
    one.button = element("button", { title, onclick: () => choose(one) }, one.name);
    one.canvas = element("canvas", { role: "img", ariaLabel: `The requests of ${one.name}` });
    const scrub = (event) => go(left + Math.floor((event.offsetX / one.canvas.clientWidth) * (span + 1)));
    one.canvas.onpointerdown = (event) => {
      if (lane !== one) [lane, member] = [one, null];
      scrub(event);
    };
    one.canvas.onpointermove = (event) => event.buttons && scrub(event);
    byId("lanes").append(one.button, one.canvas);
  }
  for (const [name, text] of Object.entries(LEGEND)) {
    const swatch = element("i", {});
    swatch.style.background = COLORS[name];
    byId("legend").append(element("li", {}, swatch, text));
  }
  byId("title").textContent = document.title = index.title;
  addEventListener("resize", show);
  await show();
})();
