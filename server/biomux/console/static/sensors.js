// Turns the camera and the microphone into captures.

import { base64 } from "./api.js";

const FRAME_MILLISECONDS = 120;
const JPEG_QUALITY = 0.92;
const PICTURE = { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 } };
// The browser's own cleaning changes a voice.
const SOUND = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const ADVICE = {
  NotAllowedError: "Allow this page to use the camera and the microphone, or add files instead.",
  NotFoundError: "That camera or microphone was not found. Untick it, or add files instead.",
  NotReadableError: "Another program is using the camera or the microphone.",
};

/** They stay on until `stopped` is aborted. */
export async function openSensors(camera, microphone, stopped) {
  if (!camera && !microphone) throw new Error("Tick the camera, the microphone, or both.");
  const media = await navigator.mediaDevices
    .getUserMedia({ video: camera && PICTURE, audio: microphone && SOUND })
    .catch((error) => Promise.reject(new Error(ADVICE[error.name] ?? error.message)));
  const release = () => media.getTracks().forEach((track) => track.stop());
  if (stopped.aborted) release();
  else stopped.addEventListener("abort", release);
  return media;
}

/** A frame is skipped while the last one is still on its way. */
export async function sendFrames(video, outlet, stopped) {
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("2d", { willReadFrequently: true });
  while (!stopped.aborted) {
    if (video.readyState >= video.HAVE_CURRENT_DATA && outlet.isIdle()) {
      Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight });
      context.drawImage(video, 0, 0);
      const file = canvas.toDataURL("image/jpeg", JPEG_QUALITY).split(",")[1];
      outlet.send({ trait: "face", file, offsetSeconds: performance.now() / 1000 });
    }
    await new Promise((resolve) => setTimeout(resolve, FRAME_MILLISECONDS));
  }
}

/** `onLevel` hears how loud each chunk is, from 0 to 1. */
export async function sendSound(media, outlet, stopped, onLevel) {
  const context = new AudioContext();
  stopped.addEventListener("abort", () => context.close());
  await context.audioWorklet.addModule("chunker.js");
  if (stopped.aborted) return;
  const chunker = new AudioWorkletNode(context, "chunker", { numberOfOutputs: 0 });
  context.createMediaStreamSource(media).connect(chunker);
  let inOrder = Promise.resolve();
  chunker.port.onmessage = ({ data: samples }) => {
    onLevel(Math.sqrt(Math.max(0, ...samples)));
    inOrder = inOrder.then(async () => {
      const data = await base64(new Blob([samples]));
      const audio = { encoding: "AUDIO_ENCODING_FLOAT32", sampleRate: context.sampleRate, data };
      outlet.send({ trait: "voice", audio, offsetSeconds: performance.now() / 1000 });
    });
  };
}
