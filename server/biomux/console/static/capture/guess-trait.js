// What a file shows. Where that is in doubt there is no guess, and the user is asked.

export const RECORD = "record";

const RECORD_START = /^(F[MI]R\0|FAC\0|IIR\0|1\.0*1:)/;
const WSQ_START = "\xff\xa0";
const SOUND_NAME = /\.(wav|flac|mp3|og[ag]|opus|m4a|aac|amr|wma|aiff?|au|caf|sph)$/i;

const wordsOf = (text) => text.toLowerCase().match(/\p{L}+/gu) ?? [];

const wordsOfName = (file) => wordsOf(file.name.replace(/\.\w+$/, ""));

/** The trait's name, or "". */
export async function guessTrait(file, session, signal) {
  const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 8).arrayBuffer()));
  if (RECORD_START.test(start)) return RECORD;
  if (start.startsWith(WSQ_START)) return session.serves("fingerprint") ? "fingerprint" : "";
  if (file.type.startsWith("video/")) return "";
  const isSound = file.type.startsWith("audio/") || SOUND_NAME.test(file.name);
  const traits = session.traits.filter(({ audio }) => audio === isSound);
  if (traits.length === 1) return traits[0].name;
  if (!isSound && session.serves("face") && (await showsFace(file, session, signal))) return "face";
  return traits.find((trait) => isNamedFor(file, trait))?.name ?? "";
}

/** The position that the name spells out, as "iris-left-1.png" does, or "". */
export function guessPosition(file, trait) {
  const words = wordsOfName(file);
  const spelled = trait.positions.filter((position) => wordsOf(position).every((word) => words.includes(word)));
  return isNamedFor(file, trait) && spelled.length === 1 ? spelled[0] : "";
}

async function showsFace(file, session, signal) {
  const body = new FormData();
  body.append("face", file);
  const { assessments } = await session.call("POST", "captures:assess", { body, signal });
  return assessments.some(({ capture }) => capture.box);
}

/** The name has no words but the trait's and its positions', so "Iris Novak.jpg" is not named for the iris. */
function isNamedFor(file, { name, positions }) {
  const [words, allowed] = [wordsOfName(file), wordsOf([name, ...positions].join(" "))];
  return wordsOf(name).every((word) => words.includes(word)) && words.every((word) => allowed.includes(word));
}
