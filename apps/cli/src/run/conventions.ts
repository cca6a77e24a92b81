export const EXTENSIONS_BY_LANGUAGE = {
  python: [".py"],
  sh: [".sh", ".bash"],
  js: [".js", ".mjs", ".cjs"],
  ts: [".ts", ".mts", ".cts"],
};

/** As with `docker run` and `timeout`, so that scripts can tell it from the code's own 1. */
export const OWN_FAILURE_EXIT_CODE = 125;
export const CANCELLED_EXIT_CODE = 130;
