import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  base: "/console/",
  plugins: [react()],
  build: { chunkSizeWarningLimit: 1000, reportCompressedSize: false },
  // For `npx vite`, beside a running Toolyard.
  server: { proxy: { "^/(v1/|openapi.json)": "http://127.0.0.1:5004" } },
});
