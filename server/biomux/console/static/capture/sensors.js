// Turns the camera and the microphone into captures.

import { Problem } from "../api/errors.js";
import { pause } from "../turns.js";

const FRAME_SECONDS = 0.12;
const JPEG_QUALITY = 0.92;
const PICTURE = { facingMode: "user", width: { ideal: 640 }, height: { ideal: 480 } };
// The browser's own cleaning changes a voice.
const SOUND = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const DEVICES = { video: "camera", audio: "microphone" };

export class Sensors {
  /** The stream that gets the captures. */
  outlet = null;
  #loss = Promise.withResolvers();
  /** Rejects if a device stops by itself. */
  lost = this.#loss.promise;

  /** They stay on, and show in the viewfinder, until `stopped` is aborted. */
  static async open(traits, viewfinder, stopped) {
    const media = await askFor(traits.includes("face"), traits.includes("voice"));
    const release = () => media.getTracks().forEach((track) => track.stop());
    if (stopped.aborted) release();
    stopped.throwIfAborted();
    stopped.addEventListener("abort", release);
    return new Sensors(media, viewfinder, stopped);
  }

  constructor(media, viewfinder, stopped) {
    const { reject } = this.#loss;
    for (const track of media.getTracks()) {
      track.onended = () =>
        reject(new Problem(`The ${DEVICES[track.kind]} was disconnected. Check it, and start again.`));
    }
    viewfinder.play(media, stopped);
    const [[camera], [microphone]] = [media.getVideoTracks(), media.getAudioTracks()];
    if (camera) this.#sendFrames(camera, viewfinder.video, stopped).catch(reject);
    if (microphone) this.#sendSound(media, viewfinder, stopped).catch(reject);
  }

  /** A frame is skipped while the last one is on its way, and a camera that is muted still shows its last. */
  async #sendFrames(camera, video, stopped) {
    const canvas = document.createElement("canvas");
    const context = canvas.getContext("2d", { willReadFrequently: true });
    for (;;) {
      if (video.readyState >= video.HAVE_CURRENT_DATA && !camera.muted && this.outlet?.isIdle()) {
        Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight });
        context.drawImage(video, 0, 0);
        this.#send({ trait: "face", file: canvas.toDataURL("image/jpeg", JPEG_QUALITY).split(",")[1] });
      }
      await pause(FRAME_SECONDS, stopped);
    }
  }

  async #sendSound(media, viewfinder, stopped) {
    const context = new AudioContext();
    stopped.addEventListener("abort", () => context.close());
    await context.audioWorklet.addModule(new URL("chunker.js", import.meta.url));
    stopped.throwIfAborted();
    const chunker = new AudioWorkletNode(context, "chunker", { numberOfOutputs: 0 });
    context.createMediaStreamSource(media).connect(chunker);
    chunker.port.onmessage = ({ data: samples }) => {
      viewfinder.showLevel(Math.sqrt(Math.max(0, ...samples)));
      const data = btoa(Array.from(new Uint8Array(samples.buffer), (byte) => String.fromCharCode(byte)).join(""));
      this.#send({
        trait: "voice",
        audio: { encoding: "AUDIO_ENCODING_FLOAT32", sampleRate: context.sampleRate, data },
      });
    };
  }

  #send(capture) {
    this.outlet?.send({ ...capture, offsetSeconds: performance.now() / 1000 });
  }
}

async function askFor(camera, microphone) {
  const device = [camera && "camera", microphone && "microphone"].filter(Boolean).join(" or ");
  if (!device) throw new Problem("Tick the camera, the microphone, or both.");
  if (!navigator.mediaDevices) throw new Problem(`A browser allows the ${device} only over HTTPS. Add files instead.`);
  const advice = {
    NotAllowedError: `The browser blocks the ${device}. Allow it for this page, or add files instead.`,
    NotFoundError: `No ${device} was found. Plug it in, or add files instead.`,
    NotReadableError: `Another program is using the ${device}.`,
  };
  return navigator.mediaDevices
    .getUserMedia({ video: camera && PICTURE, audio: microphone && SOUND })
    .catch((error) =>
      Promise.reject(new Problem(advice[error.name] ?? `The ${device} did not start: ${error.message}`)),
    );
}
