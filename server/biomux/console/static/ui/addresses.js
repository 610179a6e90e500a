// A page's address is #PAGE or #PAGE/ARGUMENT?gallery=ID. The same id may be someone else in another gallery.

export function address(pageId, argument = "") {
  if (!argument) return `#${pageId}`;
  return `#${pageId}/${encodeURIComponent(argument)}?gallery=${sessionStorage.getItem("gallery")}`;
}

export function readAddress() {
  const [, pageId, encoded, gallery] = location.hash.match(/^#?([^/]*)\/?(.*?)(?:\?gallery=([\w-]+))?$/);
  try {
    return { pageId, gallery, argument: decodeURIComponent(encoded) };
  } catch {
    return { pageId, gallery, argument: encoded }; // typed by hand, with a bare %
  }
}
