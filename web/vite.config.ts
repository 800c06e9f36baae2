import { defineConfig } from "vite";

export default defineConfig({
  build: {
    outDir: "../internal/server/web/dist",
    emptyOutDir: true,
    // The oldest browsers that have light-dark(), CSS nesting and popovers.
    target: ["chrome123", "firefox125", "safari17.5"],
    assetsInlineLimit: 0, // The content security policy blocks data: URLs.
    modulePreload: { polyfill: false },
    license: { fileName: "licenses.txt" },
    reportCompressedSize: false,
  },
});
