// Lets a reader search for a flag. To lunr, the theme's search engine, `--max-cost` is a syntax
// error, because a leading hyphen means "without". So the theme reads the search box with each
// flag's hyphens escaped. They are escaped twice, since the theme parses a query before lunr does.
(() => {
  "use strict";

  const typed = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
  const escaped = (flag) => flag.replaceAll("-", String.raw`\\\-`);

  Object.defineProperty(document.querySelector(".md-search__input"), "value", {
    get() {
      return typed.get.call(this).replace(/--\w[\w-]*/g, escaped);
    },
    set: typed.set,
  });
})();
