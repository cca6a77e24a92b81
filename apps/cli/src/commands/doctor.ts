import type { Command } from "commander";
import { clientCommand, lazily } from "./client-command.ts";

export function addDoctorCommand(program: Command): void {
  clientCommand(program, "doctor", "try a real sandbox and each server, and name the cure for what fails", [
    "toolyard doctor",
    "toolyard doctor --remote --url https://toolyard.example.com",
  ])
    .option("--remote", "check only through the API, and leave out this machine's sandbox and servers")
    .action(lazily(() => import("../doctor/doctor.ts"), "doctor"));
}
