/** Paths inside a sandbox. Other packages load this file alone, so it imports nothing. */

export const WORKING_FOLDER = "/mnt/data";
export const RUNTIME = "/opt/runtime";
export const GUEST = "/opt/toolyard";
export const PYTHON_VERSION = "3.13";
export const STANDARD_LIBRARY = `lib/python${PYTHON_VERSION}`;
