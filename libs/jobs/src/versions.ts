import { z } from "zod";
import { withFallback } from "./tolerant.ts";

/** The version of every event, and of a job that any executor can run. */
export const SCHEMA_VERSION = 1;

/** An event only ever gains fields and values, so one of a later version is read like one of this. */
export const versionSchema = withFallback(
  z.literal(SCHEMA_VERSION).default(SCHEMA_VERSION).describe("The version of this format"),
  SCHEMA_VERSION,
);

/**
 * The versions of job that this release can run. An older executor passes over a field that it does not know. Where
 * that would be wrong, as with a new kind or a new limit, add a version here and give it to the jobs that use the field.
 * Each version has a queue of its own in each pool, which only executors that know the version read.
 */
export const JOB_VERSIONS = [1];
