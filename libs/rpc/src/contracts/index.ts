import type { Contract } from "../contract.ts";
import { containers } from "./containers.ts";
import { files } from "./files.ts";
import { health } from "./health.ts";
import { history } from "./history.ts";
import { keys } from "./keys.ts";
import { vault } from "./vault.ts";

export type { Caller } from "./fields.ts";
export type { FileRecord } from "./files.ts";
export type { KeyReach, KeyRecord } from "./keys.ts";
export type { SecretRecord, SecretReference } from "./vault.ts";

export const registryContracts = { containers, files, health, history, keys, vault };

export const internalContracts: Contract[] = Object.values(registryContracts);
