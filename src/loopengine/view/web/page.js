// Shows what the server sends, and sends keys, pointer and gamepads back. Text from the server is only ever set as text.
(() => {
  const $ = (id) => document.getElementById(id);
  const make = (tag, ...children) => {
    const element = document.createElement(tag);
    element.append(...children);
    return element;
  };
  const ARROWS = { left: "←", right: "→", up: "↑", down: "↓" };
  const capOf = (name) => ARROWS[name] ?? (name === "escape" ? "esc" : name);
  const MOUSE_BUTTONS = ["mouse_left", "mouse_middle", "mouse_right"];
  // The order of the Gamepad API's standard mapping.
  const PAD_BUTTONS = "a b x y left_shoulder right_shoulder left_trigger right_trigger back start left_stick right_stick up down left right".split(" ");
  const PAD_AXES = ["left_x", "left_y", "right_x", "right_y"];
  const DEVICE = /^(mouse|pad\d?)_/;
  const [CLOSED_NORMALLY, MOTION_MS] = [1000, 15];

  const painter = new Pictures.Painter($("game"), redraw);
  const speaker = new Pictures.Speaker();
  let [socket, picture, before, arrived, status, trouble] = [null, null, null, 0, {}, "Connecting…"];
  let [drawing, watching] = [false, false];

  // Storage is refused in some embedded frames. The page then works, but a reload is a new visitor.
  let storage = {};
  try {
    storage = sessionStorage;
  } catch {}
  storage.tab ??= crypto.getRandomValues(new Uint32Array(4)).join("-");

  const send = (...message) => socket?.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));

  function connect(failures = 0) {
    socket = new WebSocket(new URL(`socket?tab=${storage.tab}`, location.href.replace(/^http/, "ws")));
    socket.onopen = () => {
      [failures, trouble] = [0, ""];
      send("visible", !document.hidden);
    };
    socket.onmessage = (event) => receive(JSON.parse(event.data));
    socket.onclose = (event) => {
      const ended = event.code === CLOSED_NORMALLY;
      trouble = ended ? "The game has ended." : failures < 5 ? "Reconnecting…" : "The server is full or has stopped. Still trying…";
      if (!ended) setTimeout(connect, Math.min(5000, 250 * 2 ** failures), failures + 1);
      letGo();
      speaker.play();
      showStatus();
    };
  }

  function receive(message) {
    if (message.ping) send("echo");
    if (message.frame) {
      painter.load(message.frame.files);
      speaker.load(message.frame.files);
      const next = Pictures.decode(picture, message.frame);
      [before, picture, arrived] = [message.frame.whole ? null : picture, next, performance.now()];
      $("sound").hidden = !speaker.audio;
      redraw();
    }
    if (message.status) {
      status = message.status;
      showStatus();
    }
    speaker.play(status.badge === "paused" || document.hidden ? null : picture, message.frame ? before : null);
  }

  function redraw() {
    if (drawing || !picture) return;
    drawing = true;
    requestAnimationFrame(() => {
      drawing = false;
      const alpha = Math.min(1, (performance.now() - arrived) / 1000 / (status.period ?? 0.02));
      painter.draw(picture, before, alpha);
      if (alpha < 1) redraw();
    });
  }

  // A part is built again only when its data changes, so that a button stays the same under a finger.
  const built = {};
  function fill(id, items, build) {
    const text = JSON.stringify(items);
    if (built[id] !== text) $(id).replaceChildren(...items.map(build));
    built[id] = text;
  }

  function showStatus() {
    const { title = "loopengine", keys = [], controls = [], cards = [], rooms = 0, offer } = status;
    const form = !trouble && offer === "play" && !watching;
    const message = trouble ? [status.result, trouble] : [status.result, form ? "Choose a name to play." : status.message];
    document.title = $("title").textContent = title;
    for (const id of ["detail", "badge", "refusal"]) $(id).textContent = status[id] ?? "";
    $("message").textContent = message.filter(Boolean).join("\n");
    $("dialog").hidden = !$("message").textContent;
    const opened = form && $("join").hidden;
    $("join").hidden = !form;
    $("name").required = Boolean(status.named);
    if (opened && matchMedia("(pointer: fine)").matches) $("name").focus();
    $("rematch").hidden = Boolean(trouble) || !status.rematch;
    $("rematch").textContent = status.rematch ?? "";
    $("take").hidden = Boolean(trouble) || offer !== "play" || form;
    $("leave").hidden = Boolean(trouble) || offer !== "leave";
    $("rooms").hidden = rooms < 2;
    fill("rooms", [...Array(rooms).keys()], (number) => make("option", `Room ${number}`));
    $("rooms").selectedIndex = status.room ?? 0;
    fill("cards", cards, ([name, state, lines, alarm]) => {
      const card = make("div", make("h2", make("bdi", name), make("span", state)), ...lines.map((line) => make("p", line)));
      card.className = alarm ? "card alarm" : "card";
      return card;
    });
    fill("controls", controls, ([names, label]) => make("span", ...names.split(" ").map(keyButton), label));
    const rank = (name) => Object.keys(ARROWS).indexOf(name) >>> 0;
    fill("pad", keys.filter((name) => !DEVICE.test(name)).sort((a, b) => rank(a) - rank(b)), keyButton);
  }

  /** The key that each source holds down. A source is a physical key, a finger or a button. */
  const held = new Map();
  function hold(source, name) {
    const was = held.get(source);
    if (was === name) return;
    const down = new Set(held.values());
    name ? held.set(source, name) : held.delete(source);
    if (was && ![...held.values()].includes(was)) send("key", was, false);
    if (name && !down.has(name)) send("key", name, true);
    for (const button of $("pad").children) button.classList.toggle("down", [...held.values()].includes(button.name));
  }
  const letGo = () => [...held.keys()].forEach((source) => hold(source));

  function keyButton(name) {
    const button = Object.assign(make("button", capOf(name)), { name, ariaLabel: name, tabIndex: -1 });
    button.onpointerdown = (event) => {
      event.preventDefault();
      hold(`pointer ${event.pointerId}`, name);
    };
    button.oncontextmenu = (event) => event.preventDefault();
    return button;
  }

  onkeydown = (event) => {
    speaker.wake();
    const name = event.key === " " ? "space" : event.key.replace(/^Arrow/, "").toLowerCase();
    const used = [...(status.keys ?? []), ...(status.controls ?? []).flatMap(([names]) => names.split(" "))];
    if (event.ctrlKey || event.metaKey || event.altKey || !(used.includes(name) || (name === "+" && used.includes("=")))) return;
    event.preventDefault();
    if (!event.repeat) hold(event.code || name, name);
  };
  onkeyup = (event) => hold(event.code || event.key.toLowerCase());
  onblur = letGo;
  onclick = () => speaker.wake();
  onpointerup = onpointercancel = (event) => hold(`pointer ${event.pointerId}`);
  document.onvisibilitychange = () => {
    letGo();
    send("visible", !document.hidden);
  };

  const uses = (device) => status.keys?.some((name) => name.startsWith(device));
  let [pointer, pointerTimer] = [null, 0];
  function sendPointer() {
    if (pointer) send("pointer", ...pointer.map((share) => Math.min(1, Math.max(0, share))));
    [pointer, pointerTimer] = [null, 0];
  }
  function onPointer(event) {
    if (!uses("mouse_")) return;
    pointer = painter.place(event);
    if (event.type === "pointerdown") {
      $("game").setPointerCapture(event.pointerId);
      sendPointer();
    } else pointerTimer ||= setTimeout(sendPointer, MOTION_MS);
    [1, 4, 2].forEach((bit, n) => hold(MOUSE_BUTTONS[n], event.buttons & bit ? MOUSE_BUTTONS[n] : undefined));
  }
  for (const kind of ["down", "move", "up", "cancel"]) $("game").addEventListener(`pointer${kind}`, onPointer);
  $("game").oncontextmenu = (event) => uses("mouse_") && event.preventDefault();

  // The axes take turns, a few on each reading, which keeps four gamepads within the server's rate limit.
  const tilts = new Map();
  setInterval(() => {
    if (!uses("pad") || document.hidden) return;
    const pads = [...(navigator.getGamepads?.() ?? [])].filter(Boolean);
    const moved = [];
    ["pad", "pad2", "pad3", "pad4"].forEach((prefix, number) => {
      const pad = pads[number];
      const tilt = (axis, value = 0) => {
        const [name, rounded] = [`${prefix}_${axis}`, Math.round(value * 100) / 100];
        if (status.keys.includes(name) && (tilts.get(name) ?? 0) !== rounded) moved.push([name, rounded]);
      };
      PAD_AXES.forEach((axis, n) => tilt(axis, pad && (pad.axes[n] ?? 0) * (n % 2 ? -1 : 1)));
      PAD_BUTTONS.forEach((button, n) => {
        const name = `${prefix}_${button}`;
        if (button.endsWith("trigger")) tilt(button, pad?.buttons[n]?.value);
        else hold(name, pad?.buttons[n]?.pressed ? name : undefined);
      });
    });
    const turn = ([name]) => [...tilts.keys()].indexOf(name);
    for (const [name, value] of moved.sort((a, b) => turn(a) - turn(b)).slice(0, 4)) {
      tilts.delete(name);
      tilts.set(name, value);
      send("axis", name, value);
    }
  }, MOTION_MS);

  function setWatching(value) {
    watching = value;
    showStatus();
  }
  $("name").value = storage.name ?? "";
  $("join").onsubmit = (event) => {
    event.preventDefault();
    send("play", (storage.name = $("name").value));
  };
  $("watch").onclick = () => setWatching(true);
  $("take").onclick = () => setWatching(false);
  $("rematch").onclick = () => send("rematch");
  $("leave").onclick = () => send("watch", status.room);
  $("rooms").onchange = () => send("watch", $("rooms").selectedIndex);
  $("sound").onclick = () => ($("sound").textContent = (speaker.muted = !speaker.muted) ? "Sound on" : "Mute");
  new ResizeObserver(redraw).observe($("game"));
  showStatus();
  connect();
})();
