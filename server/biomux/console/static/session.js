// One sign-in: its key, what the key may do, and the calls made with it. The server alone enforces the roles.

import { persistently } from "./api/errors.js";
import { readFeed } from "./api/feed.js";
import { request } from "./api/http.js";
import { galleryId } from "./api/paths.js";
import { openStream } from "./api/stream.js";
import { outageReporter } from "./ui/notices.js";

const ROLES = ["ROLE_SENSOR", "ROLE_INTEGRATOR", "ROLE_ADMIN"];
const READ_SECONDS = 10;

export class Session {
  #key;
  #ending = new AbortController();
  ended = this.#ending.signal;
  /** Why it ended, unless the user signed out. */
  farewell = "";

  constructor(key) {
    this.#key = key;
  }

  async open() {
    this.caller = await this.read("apiKeys:own");
    const [{ traits }, limits] = await Promise.all([this.read("traits"), this.read("limits"), this.readGalleries()]);
    Object.assign(this, { traits: traits.filter(({ available }) => available), limits });
    sessionStorage.setItem("key", this.#key);
  }

  end(farewell = "") {
    if (this.ended.aborted) return;
    this.farewell = farewell;
    sessionStorage.clear();
    this.#ending.abort();
  }

  may = (role) => ROLES.indexOf(this.caller.role) >= ROLES.indexOf(role);

  serves = (trait) => this.traits.some(({ name }) => name === trait);

  /** `galleryIds` is empty for a sensor that may use any gallery, since it can't list them. */
  async readGalleries() {
    const galleries = this.may("ROLE_INTEGRATOR") ? await this.readAll("galleries", "galleries") : [];
    this.galleryIds = (galleries.length ? galleries.map(({ name }) => name) : this.caller.galleries).map(galleryId);
  }

  /** One try. Without a signal it runs to its end, as a change must. */
  call = (method, path, options) => this.#checked(request(this.#key, method, path, options));

  /** Tries until the server answers, and says so meanwhile. A slow server gets longer each time. */
  read(path, { query, signal = this.ended } = {}) {
    const once = (tries) => this.call("GET", path, { query, signal, seconds: READ_SECONDS * Math.min(tries, 6) });
    return persistently(once, signal, outageReporter());
  }

  async readAll(path, field) {
    const items = [];
    let pageToken = "";
    do {
      const page = await this.read(path, { query: { pageSize: 1000, pageToken } });
      items.push(...page[field]);
      pageToken = page.nextPageToken;
    } while (pageToken);
    return items;
  }

  feed = (path, options) => this.#checked(readFeed(this.#key, path, options));

  stream(verb, config, options) {
    const stream = openStream(this.#key, verb, config, options);
    return { ...stream, ended: this.#checked(stream.ended) };
  }

  #checked(call) {
    return call.catch((error) => {
      if (error.code !== "UNAUTHENTICATED") throw error;
      this.end(error.message);
      throw this.ended.reason;
    });
  }
}
