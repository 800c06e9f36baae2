const ring = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";

// SVG path data for a 24 by 24 view box.
const icons = {
  agent: "M6 8h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2v-8a2 2 0 0 1 2-2M12 8V4M9 13v2M15 13v2",
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  attach: "m19 12-6.5 6.5a4.6 4.6 0 0 1-6.5-6.5l7-7a3 3 0 0 1 4.3 4.3l-7 7a1.4 1.4 0 0 1-2-2L14.5 8",
  back: "m15 5-7 7 7 7",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  branch: "M12 3v7M12 10c0 4-6 3-6 8v3M12 10c0 4 6 3 6 8v3M3 18l3 3 3-3M15 18l3 3 3-3",
  cancelled: `${ring}M6 18 18 6`,
  channel: "M9 3v5M15 3v5M6 8h12v4a6 6 0 0 1-12 0zM12 18v3",
  chart: "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6",
  chat: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3",
  check: "m5 13 4.5 4.5L19 7",
  clock: `${ring}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  diff: "M6 3h8l5 5v13H6zM9.5 11h6M12.5 8v6M9.5 17h6",
  down: "m6 9 6 6 6-6",
  edit: "m4 20 1-5L16 4l4 4L9 19zM14 6l4 4",
  exit: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  failed: `${ring}M9 9l6 6M15 9l-6 6`,
  file: "M6 3h8l5 5v13H6zM13 3v6h6",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  flow: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  forward: "m9 5 7 7-7 7",
  home: "M4 10.5 12 4l8 6.5V20h-5.5v-6h-5v6H4z",
  inbox: "M3 13 6 5h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  info: `${ring}M12 11v5M12 8v.1`,
  key: "M4 15.5a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M12 12l8-8M16 8l3 3",
  lane: "M12 4v16M7 15l5 5 5-5",
  list: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  menu: "M4 7h16M4 12h16M4 17h16",
  minus: "M5 12h14",
  more: "M4.5 12a.5.5 0 1 0 1 0a.5.5 0 1 0-1 0M11.5 12a.5.5 0 1 0 1 0a.5.5 0 1 0-1 0M18.5 12a.5.5 0 1 0 1 0a.5.5 0 1 0-1 0",
  parallel: "M4 4h16M4 20h16M7 4v16M12 4v16M17 4v16",
  pause: "M8 5v14M16 5v14",
  person: "M8 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M5 21a7 6 0 0 1 14 0",
  play: "M7 5v14l12-7z",
  plus: "M12 5v14M5 12h14",
  question: `${ring}M9.5 9.5a2.5 2.5 0 1 1 3.7 2.2c-.8.5-1.2.9-1.2 1.8M12 16.5v.1`,
  queued: ring,
  redo: "m15 5 5 5-5 5M20 10H9a5 5 0 0 0 0 10h3",
  repeat: "M20 4v5h-5M19.5 9A8 8 0 1 0 20 13",
  route: "M6 4v6a4 4 0 0 0 4 4h9M15 10l4 4-4 4",
  running: "M12 3a9 9 0 1 1-9 9",
  search: "M4 11a7 7 0 1 0 14 0a7 7 0 1 0-14 0M16 16l5 5",
  send: "M12 19V5M6 11l6-6 6 6",
  set: "M6 9h12M6 15h12",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M13 7a2 2 0 1 0 4 0a2 2 0 1 0-4 0M7 17a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
  skipped: `${ring}M8 12h8`,
  spark: "m12 3 2.2 6.8L21 12l-6.8 2.2L12 21l-2.2-6.8L3 12l6.8-2.2z",
  stop: `${ring}M9.5 9.5h5v5h-5z`,
  succeeded: `${ring}M8 12.5l3 3 5-6`,
  terminal: "m5 7 5 5-5 5M13 18h6",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  undo: "m9 5-5 5 5 5M4 10h11a5 5 0 0 1 0 10h-3",
  up: "m6 15 6-6 6 6",
};

export type IconName = keyof typeof icons;

/** An icon that is hidden from screen readers. The text beside it, or its button's label, must give the meaning. */
export function Icon({ name, size = 16 }: { name: IconName; size?: number }) {
  return (
    <svg className={name === "running" ? "icon spin" : "icon"} width={size} height={size} viewBox="0 0 24 24" aria-hidden>
      <path d={icons[name]} />
    </svg>
  );
}
