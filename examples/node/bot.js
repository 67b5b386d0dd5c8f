// A Pong player in JavaScript: loopengine run pong --brain left=examples/node/bot.yaml
const readline = require("node:readline");

let deadZone;

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const message = JSON.parse(line);
  if (message.call === "setup") deadZone = message.options.dead_zone;
  if (message.call !== "think") return; // Only `think` is answered.
  const gap = message.percept.arrival - message.percept.y;
  const move = Math.abs(gap) < deadZone ? 0 : Math.sign(gap);
  console.log(JSON.stringify({ set: { move } })); // Logs go to console.error.
});
