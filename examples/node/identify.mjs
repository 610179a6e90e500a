// Enrolls one file and streams others to be identified, with nothing but the protos.
//
//     npm install
//     BIOMUX_API_KEY=... node identify.mjs face ada enroll.jpg probe.jpg [more.jpg ...]

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const [trait, subject, reference, ...probes] = process.argv.slice(2);
const { BIOMUX_SERVER = "127.0.0.1:50051", BIOMUX_API_KEY, GALLERY = "default" } = process.env;
const gallery = `galleries/${GALLERY}`;
const capture = (path) => ({ trait, file: readFileSync(path) });

const protos = protoLoader.loadSync(["biomux/v1/subjects.proto", "biomux/v1/recognition.proto"], {
  includeDirs: [fileURLToPath(new URL("../../protos", import.meta.url))],
  enums: String,
});
const { SubjectService, RecognitionService } = grpc.loadPackageDefinition(protos).biomux.v1;
const credentials = grpc.credentials.createInsecure(); // loopback only; elsewhere, createSsl()
const subjects = new SubjectService(BIOMUX_SERVER, credentials);
const recognition = new RecognitionService(BIOMUX_SERVER, credentials);
const key = new grpc.Metadata();
key.set("authorization", `Bearer ${BIOMUX_API_KEY}`);

const enroll = promisify(subjects.enroll.bind(subjects));
const enrolled = await enroll({ config: { gallery, subject }, captures: [capture(reference)] }, key);
console.log(enrolled.outcome, enrolled.reason ?? enrolled.subject);

const stream = recognition.streamingIdentify(key);
stream.write({ config: { identify: { gallery }, stream: { everyFrame: true } } });
for (const probe of probes) stream.write({ capture: capture(probe) });
stream.end();
for await (const { decision } of stream) {
  if (decision) console.log(decision.outcome, decision.subject ?? decision.reason ?? "");
}
