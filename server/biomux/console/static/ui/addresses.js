// A page's address is #PAGE or #PAGE/ARGUMENT.

export const address = (pageId, argument = "") => `#${pageId}${argument && `/${encodeURIComponent(argument)}`}`;

export function readAddress() {
  const [, pageId, encoded] = location.hash.match(/^#?([^/]*)\/?(.*)$/);
  try {
    return { pageId, argument: decodeURIComponent(encoded) };
  } catch {
    return { pageId, argument: encoded }; // typed by hand, with a bare %
  }
}
