// One run of the sensors on the Enroll page. Nothing is stored until the user presses Enroll.

import { qualityBars } from "../results/meters.js";
import { WORKING } from "../results/panel.js";

const GONE_AFTER_MILLISECONDS = 2000; // longer than a blink or a glance aside

/** Gives the server's result. It sets the attempt's `finish`, which sets its `isSent`. */
export async function liveEnrollment({ session, config, station, result, attempt }) {
  const { turn } = attempt;
  const best = new Map();
  let faceSeenAt = 0;
  let hasLeft = false;
  let answer;

  function showProgress(captures) {
    for (const report of captures) {
      const held = best.get(report.trait);
      if (!held?.usable || (report.usable && report.quality >= held.quality)) best.set(report.trait, report);
      if (report.trait !== "face") continue;
      if (report.usable) faceSeenAt = performance.now();
      hasLeft = performance.now() - faceSeenAt > GONE_AFTER_MILLISECONDS;
    }
    station.viewfinder.showReports(captures);
    result.meters.show(qualityBars([...best.values()]));
    // The best frame of someone who has left may be a passer-by's.
    const isEnough = !hasLeft && station.traits.every((trait) => best.get(trait)?.usable);
    station.moveTo(isEnough ? "captured" : "capturing");
  }

  function onReply(reply) {
    if (reply.result) answer = reply.result;
    else if (!attempt.isSent) showProgress(reply.interim.captures);
  }

  const onStall = () => attempt.isSent || station.viewfinder.showHint("Waiting for the server…");

  result.show({
    kind: "Capturing",
    headline: attempt.name || attempt.subject,
    lines: [`${station.advice} Then press Enroll.`],
  });
  const sensors = await station.openSensors(turn);
  const stream = (sensors.outlet = session.stream("enroll", { enroll: config }, { signal: turn, onReply, onStall }));
  attempt.finish = () => {
    attempt.isSent = true;
    stream.finish();
    station.moveTo("sending");
    result.show(WORKING);
  };
  await Promise.race([
    stream.ended,
    sensors.lost.catch((error) => (attempt.isSent ? stream.ended : Promise.reject(error))),
  ]);
  return answer;
}
