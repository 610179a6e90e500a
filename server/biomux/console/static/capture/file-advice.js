// The server's hints speak to a person at a sensor. These say the same about a file.

const OTHER_TRAIT = "If the file shows something else, choose that trait.";
const ADVICE = {
  NO_FACE: `No face was found. ${OTHER_TRAIT}`,
  NO_RIDGES: `No fingerprint was found. ${OTHER_TRAIT}`,
  WRONG_TRAIT: `The chosen trait was not found. ${OTHER_TRAIT}`,
  TOO_SMALL: "The picture shows it too small.",
  TURNED: "The face is turned away.",
  BLURRED: "The picture is blurred.",
  TOO_DARK: "The picture is too dark.",
  TOO_BRIGHT: "The picture is too bright.",
  COVERED_OR_DISTORTED: "The face is covered or distorted.",
  PARTIAL: "Only part of the fingertip shows.",
  UNCLEAR: "The print is unclear.",
  NOISY: "The recording is noisy.",
  TOO_SHORT: "The recording has too little speech.",
  LIVENESS_NEEDS_SURROUNDINGS: "The liveness check needs the whole picture, uncropped and without borders.",
};
const AT_A_SENSOR = /camera|sensor|microphone|^(Hold|Move|Press|Place|Wipe|Open|Say|Speak|Turn|Take|Centre)\b/;

/** For any other code, the sentences that say what is wrong are kept. */
export function fileAdvice({ reasonCode, reason }) {
  const sentences = reason.split(/(?<=\.) /).filter((sentence) => !AT_A_SENSOR.test(sentence));
  return ADVICE[reasonCode] ?? (sentences.join(" ") || (reason && "The capture is poor. Try another file."));
}
