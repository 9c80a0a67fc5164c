// Command lines as cron and systemd read them.
import { Failure } from "../../core/failure.ts";
import { shellWord } from "../../core/text.ts";

export interface Schedule {
  command: string[];
  environment: [name: string, value: string][];
  everyMinutes: number;
}

function cronTimes(minutes: number): string {
  if (minutes < 60 && 60 % minutes === 0) return `${minutes === 1 ? "*" : `*/${minutes}`} * * * *`;
  if (minutes % 60 === 0 && 1440 % minutes === 0)
    return `0 ${minutes === 1440 ? "0" : `*/${minutes / 60}`} * * *`;
  throw new Failure("invalid", `Cron cannot run something every ${minutes} minutes.`, {
    hint: "Give --every a time that divides an hour or a day, or add --systemd.",
  });
}

export function cronLine({ command, environment, everyMinutes }: Schedule): string {
  const words = [
    ...environment.map(([name, value]) => `${name}=${shellWord(value)}`),
    ...command.map(shellWord),
  ];
  // Cron turns a bare % into a new line. A backslash before it is kept apart by an empty pair of quotes.
  const line = words
    .join(" ")
    .replace(/\\(?=[\\%])/g, "\\''")
    .replaceAll("%", "\\%");
  return `${cronTimes(everyMinutes)} ${line}`;
}

function unitWord(word: string): string {
  const escaped = word.replaceAll("%", "%%");
  return /^[\w@%+=:,./-]+$/.test(word) ? escaped : `"${escaped.replace(/["\\]/g, "\\$&")}"`;
}

function service({ command, environment }: Schedule, lines: string[]): string {
  return [
    "[Unit]",
    "Description=Move photos to the central store",
    "Documentation=man:optocam(1)",
    "",
    "[Service]",
    ...environment.map(([name, value]) => `Environment=${unitWord(`${name}=${value}`)}`),
    `ExecStart=${command.map((word) => unitWord(word).split("$").join("$$")).join(" ")}`,
    "# The private Redis outlives the command that starts it.",
    "KillMode=process",
    "IOSchedulingPriority=7",
    "CPUWeight=10",
    ...lines,
  ].join("\n");
}

export const workUnits = (plan: Schedule) => ({
  "optocam-work.service": service(plan, [
    "Restart=always",
    "RestartSec=10",
    "",
    "[Install]",
    "WantedBy=default.target",
  ]),
});

export const syncUnits = (plan: Schedule) => ({
  "optocam-sync.service": service(plan, [
    "Type=oneshot",
    "# An outage (2) or a sync under way (6) is routine.",
    "SuccessExitStatus=2 6",
  ]),
  "optocam-sync.timer": [
    "[Unit]",
    "Description=Move photos to the central store regularly",
    "",
    "[Timer]",
    "OnActiveSec=10s",
    `OnUnitInactiveSec=${plan.everyMinutes}min`,
    "AccuracySec=5s",
    "",
    "[Install]",
    "WantedBy=timers.target",
  ].join("\n"),
});
