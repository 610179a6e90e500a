// The API's resource names.

import { Problem } from "./errors.js";

export const GALLERY_PATTERN = "[a-z0-9_\\-]{1,63}";
export const GALLERY_RULE = "Up to 63 lower-case letters, digits, - or _";

function segment(id) {
  // A browser takes these for steps in the path, however they are encoded.
  if (id === "." || id === "..") throw new Problem(`A browser can't ask for the id “${id}”. Use the command line.`);
  return encodeURIComponent(id);
}

export const galleryId = (name) => name.replace("galleries/", "");

export const galleryPath = (gallery) => `galleries/${gallery}`;

export const subjectPath = (gallery, id) => `${galleryPath(gallery)}/subjects/${segment(id)}`;

export const keyPath = (id) => `apiKeys/${segment(id)}`;
