/** Numbers for people, as `perfk report` writes them. */

/** @param {number} value */
function threeDigits(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 || size === 0 ? 0 : size >= 9.995 ? 1 : 2);
}

/** Empty for no value. @param {number | null} value @param {string} unit seconds, bytes, ratio or count */
export function formatAmount(value, unit) {
  if (value === null || !Number.isFinite(value)) return "";
  let scale = 0;
  if (unit === "seconds") {
    for (; value !== 0 && Math.abs(value) < 0.9995 && scale < 3; scale++) value *= 1000;
    return `${threeDigits(value)} ${["s", "ms", "µs", "ns"][scale]}`;
  }
  if (unit === "bytes") {
    for (; Math.abs(value) >= 1024 && scale < 5; scale++) value /= 1024;
    return `${value.toFixed(scale ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][scale]}`;
  }
  if (Math.abs(value) >= 1e18 || (value && Math.abs(value) < 0.005)) return value.toExponential(2);
  if (unit === "ratio" && Math.abs(value) < 1000) return value.toFixed(3);
  if (Math.abs(value) < 100 && !Number.isInteger(value)) return threeDigits(value);
  return Math.round(value).toLocaleString("en-US");
}

/** A share that is not zero never reads as zero. @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  return percent > 0 && percent < 0.05 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** "mesh.c:88", or empty. @param {string} file @param {number} line */
export function formatPlace(file, line) {
  return file && `${file.slice(file.lastIndexOf("/") + 1)}${line ? `:${line}` : ""}`;
}

/** @param {import("perfk/core/recording.js").Location} location */
export function formatLocation({ rank, command, pid, tid }) {
  const process = rank >= 0 ? `rank ${rank}` : `${command} ${pid}`;
  return tid === pid ? process : `${process}, thread ${tid}`;
}
