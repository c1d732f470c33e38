// Turns V8's counts for a script into spans of the measured files that it was made from.
"use strict";

const { readFileSync, statSync } = require("node:fs");
const { SourceMap } = require("node:module");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { guarded } = require("./patch.cjs");
const run = require("./run.cjs");

const CODE_FILE = /\.[cm]?[jt]sx?$/;
const MAP_COMMENT = /\/\/[#@] sourceMappingURL=([^\n\r]+)\s*$/gm;
// What Jest before 30 and Vitest put before the first line, after the map was made.
const WRAPPER =
  /^\(\{"Object\.<anonymous>":function\([^)]*\)\{|^'use strict';async \([^)]*\)=>\{\{/;
// Tools disagree on whether these end a line. U+FFFD stands for bytes of an unknown number.
const AMBIGUOUS = /\r(?!\n)|[\u2028\u2029\ufffd]/;

const withoutBom = (text) => text.replace(/^\ufeff/, "");
const mapAddress = (code) => [...code.matchAll(MAP_COMMENT)].at(-1)?.[1].trim();
const textOf = (file) => guarded(readFileSync)(file, "utf8") ?? "";
const isCode = (file) => CODE_FILE.test(file) || !path.extname(file);
const hasMap = new Map();

/** Whether a script is a measured file, or was built from others and says from which. */
function mayBeMeasured(file) {
  if (!hasMap.has(file)) hasMap.set(file, run.measured.has(file) || !!mapAddress(textOf(file)));
  return hasMap.get(file);
}

class Script {
  /** For each measured file, a function from executed characters to spans, or null. */
  #sources = new Map();
  #functions = new Map();
  #length;

  constructor(file, code) {
    this.#length = code?.length;
    if (run.measured.has(file)) this.#sources.set(file, null);
    if (code && isCode(file)) guarded(() => this.#findSources(file, code))();
  }

  #findSources(file, code) {
    const text = textOf(file);
    const offset = offsetOfText(withoutBom(text), code);
    if (offset >= 0 && run.measured.has(file) && !text.includes("\ufffd")) {
      this.#sources.set(file, (ran) => verbatimSpans(text, ran.subarray(offset)));
    }
    const address = mapAddress(code);
    // A transform may leave the comment of the file's own map, which then no longer fits.
    if (!address || (offset < 0 && address === mapAddress(text))) return;
    const { payload, base } = readMap(address, file);
    // nyc 14 keeps Babel's map on the code that it has instrumented, and joined into a few lines.
    if (payload.mappings?.replace(/;+$/, "").split(";").length > code.split("\n").length) return;
    const segments = segmentsOf(new SourceMap(payload), code);
    payload.sources.forEach((name, index) => {
      const content = payload.sourcesContent?.[index];
      // A transform in memory may misname the file that it read, as tsx does with `.mts`.
      const isOnlySource = payload.sources.length === 1 && !mapAddress(text);
      const isSelf = offset < 0 && (content ? isSameText(content, text) : isOnlySource);
      const source = isSelf ? file : sourcePath(name, payload.sourceRoot, base);
      if (!run.measured.has(source) || this.#sources.get(source)) return;
      const original = textOf(source);
      if (!isBuiltFrom(file, source, original, content)) return;
      const own = segments.filter((segment) => segment.originalSource === name);
      const canMap = own.length && isCode(source) && !AMBIGUOUS.test(original);
      this.#sources.set(source, canMap ? mapper(own, original, content) : null);
    });
  }

  /** Pairs of a measured file and its spans, each `[line, byte, end line, end byte]`. */
  executed(functions) {
    const ran = this.#executedCharacters(functions);
    return [...this.#sources].map(([source, toSpans]) => [source, toSpans?.(ran) ?? null]);
  }

  #executedCharacters(functions) {
    // V8 omits the uncalled functions inside one that was resumed but not called since the last
    // reading. It did list them when that one was called.
    for (const [key, [whole]] of this.#functions)
      this.#functions.set(key, [{ ...whole, count: 0 }]);
    for (const { functionName, ranges, isBlockCoverage } of functions) {
      const [whole] = ranges;
      const key = `${whole.startOffset} ${whole.endOffset} ${functionName}`;
      // Without counts for its blocks, no part of a function is known to have run.
      this.#functions.set(key, isBlockCoverage ? ranges : [{ ...whole, count: 0 }]);
    }
    const outerFirst = ([a], [b]) => a.startOffset - b.startOffset || b.endOffset - a.endOffset;
    const ran = new Uint8Array(this.#length);
    for (const range of [...this.#functions.values()].sort(outerFirst).flat()) {
      ran.fill(range.count ? 1 : 0, range.startOffset, range.endOffset);
    }
    return ran;
  }
}

/** Where a file's text starts in the code that ran, or -1 if it was transformed. */
function offsetOfText(text, code) {
  const offset = code.startsWith("\ufeff") ? 1 : (WRAPPER.exec(code)?.[0].length ?? 0);
  if (code.startsWith(text, offset)) return offset;
  // Node strips types by overwriting them with spaces, and rarely a semicolon or parenthesis.
  for (let at = 0; at < text.length; at++) {
    const character = code[offset + at];
    if (character !== text[at] && !/^[\s;()]$/.test(character)) return -1;
  }
  return offset;
}

function verbatimSpans(text, ran) {
  const spans = [];
  let offset = text.startsWith("\ufeff") ? -1 : 0;
  text.split("\n").forEach((line, index) => {
    const flags = ran.subarray(Math.max(offset, 0), offset + line.length);
    const shift = offset < 0 ? 1 : 0;
    for (let start = flags.indexOf(1), end; start >= 0; start = flags.indexOf(1, end)) {
      end = flags.indexOf(0, start);
      if (end < 0) end = flags.length;
      addSpan(spans, index, line, start && start + shift, end + shift);
    }
    offset += line.length + 1;
  });
  return spans;
}

/** Add UTF-16 columns of a line, joined to the span before. Spans must come in order. */
function addSpan(spans, index, line, start, end) {
  const bytes = (column) => Buffer.byteLength(line.slice(0, column));
  const from = [index + 1, bytes(start)];
  const to = end >= line.length ? [index + 2, 0] : [index + 1, bytes(end)];
  const last = spans.at(-1);
  if (last?.[2] === from[0] && last[3] === from[1]) last.splice(2, 2, ...to);
  else spans.push([...from, ...to]);
}

function readMap(address, file) {
  const inline = /^data:[^,]*;base64,(.*)/.exec(address);
  const base = inline ? file : fileURLToPath(new URL(address, pathToFileURL(file)));
  const json = inline ? Buffer.from(inline[1], "base64").toString() : textOf(base);
  return { payload: JSON.parse(json), base };
}

function sourcePath(name, sourceRoot, base) {
  if (name?.startsWith("file:")) return fileURLToPath(name);
  return path.resolve(path.dirname(base), sourceRoot ?? "", name ?? "");
}

function isSameText(...texts) {
  const [a, b] = texts.map((text) => withoutBom(text).replaceAll("\r\n", "\n"));
  return a === b;
}

/** False for build output that is older than the source, whose map describes other code. */
function isBuiltFrom(file, source, text, embedded) {
  if (typeof embedded === "string") return isSameText(embedded, text);
  return file === source || statSync(file).mtimeMs > statSync(source).mtimeMs;
}

/** The map's entries in the order of the code, each with the offsets of the code that it covers. */
function segmentsOf(map, code) {
  const segments = [];
  let offset = WRAPPER.exec(code)?.[0].length ?? 0;
  const lines = code.slice(offset).split("\n");
  lines.forEach((line, index) => {
    const inLine = [];
    // `SourceMap` cannot list its entries, but finds the last one at or before a position.
    for (let end = line.length; end > 0;) {
      const entry = map.findEntry(index, end - 1);
      if (entry.generatedLine !== index) break;
      inLine.push({ ...entry, start: offset + entry.generatedColumn, end: offset + end });
      end = entry.generatedColumn;
    }
    for (const segment of inLine.reverse()) segments.push(segment);
    offset += line.length + 1;
  });
  return segments;
}

function mapper(segments, text, embedded) {
  const lines = text.split("\n");
  const uncountedBom = text.startsWith("\ufeff") && !embedded?.startsWith("\ufeff") ? 1 : 0;
  // Of several entries for one place, the first is its code. Later ones close brackets.
  const places = segments
    .sort((a, b) => a.originalLine - b.originalLine || a.originalColumn - b.originalColumn)
    .map(({ originalLine: line, originalColumn: column, start, end }) => {
      return { line, column: column + (line ? 0 : uncountedBom), start, end };
    })
    .filter(({ line, column }, at, all) => {
      return line < lines.length && (all[at - 1]?.line !== line || all[at - 1].column !== column);
    });
  return (ran) => {
    const spans = [];
    places.forEach(({ line, column, start, end }, at) => {
      if (!ran[start]) return;
      const from = places[at - 1]?.line === line ? column : 0;
      const next = places[at + 1]?.line === line ? places[at + 1].column : Infinity;
      // A coarse map has one entry for several statements, of which only the first may have run.
      const to = ran.subarray(start, end).includes(0) ? column + 1 : next;
      addSpan(spans, line, lines[line], from, to);
    });
    return spans;
  };
}

module.exports = { Script, isCode, mayBeMeasured, textOf, withoutBom };
