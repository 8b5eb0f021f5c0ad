// The user of a recipe in recipes/. It reads {recipe, options, questions, approve} on standard input, asks each
// question in one chat, and prints what it saw in each turn.
import { json } from "node:stream/consumers";

const { recipe, options, questions, approve } = await json(process.stdin);
const { newChat } = await import(`./${recipe}`);

const turns = [];
const say = newChat({
  ...options,
  confirm: async (tool, args) => {
    turns.at(-1).asked.push(`${tool} ${args}`);
    return approve;
  },
  show: (piece) => {
    turns.at(-1).shown += piece;
  },
});
for (const question of questions) {
  const turn = { asked: [], shown: "" };
  turns.push(turn);
  turn.reply = await say(question);
}
console.log(JSON.stringify(turns));
