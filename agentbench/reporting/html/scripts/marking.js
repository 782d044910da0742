// Marks text on the page: the hits of a search, and the words in which two texts differ.

let query = null; // This is the pattern of the current search.

/** Makes a query's pattern. It passes over quotes and Markdown's marks, and takes any space for a space. */
function queryPattern(text) {
  if (!text?.trim()) return null;
  const literal = (c) => (c === " " ? "\\s+" : c.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&"));
  return new RegExp([...text.trim().replace(/\s+/g, " ")].map(literal).join('[*`"]{0,3}'), "iu");
}

/** Tells whether the current search has a hit in these texts, which may be given as a function. */
const isHit = (texts) => Boolean(query && firstHit(query, texts instanceof Function ? texts() : texts));

/** Wraps ranges of an element's text, which are sorted `[start, end]` pairs, and returns the wrappers. */
function wrapRanges(root, ranges, selector) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  const wrappers = [];
  let [offset, next] = [0, 0];
  for (let node of nodes) {
    const end = offset + node.length;
    for (; offset < end && ranges[next]?.[0] < end;) {
      const [from, to] = [Math.max(ranges[next][0], offset), Math.min(ranges[next][1], end)];
      const inside = node.splitText(from - offset);
      [node, offset] = [inside.splitText(to - from), to];
      const wrapper = h(selector);
      inside.replaceWith(wrapper);
      wrappers.push(fill(wrapper, {}, [inside]));
      if (ranges[next][1] === to) next++;
    }
    offset = end;
  }
  return wrappers;
}

const MOST_HITS = 1000;

/** Marks the hits of the current search in an element, and unfolds what hides them. */
function markHits(root) {
  if (!query) return root;
  const hits = root.textContent.matchAll(new RegExp(query, "giu")).take(MOST_HITS);
  const ranges = [...hits].map((hit) => [hit.index, hit.index + hit[0].length]);
  for (const mark of wrapRanges(root, ranges, "mark.hit")) {
    const start = mark.closest("summary")?.parentNode ?? mark;
    for (let node = start; (node = node.parentNode?.closest("details"));) node.open = true;
  }
  return root;
}

const MOST_WORDS = 600;

/** Marks the words that only one of two elements has. Texts with little in common stay unmarked. */
function markDifferences(...nodes) {
  const words = nodes.map((node) => [...node.textContent.matchAll(/[\p{L}\p{N}_]+|\S/gu)]);
  if (words.some((list) => list.length > MOST_WORDS)) return;
  const common = commonWords(...words);
  if (words.every((list) => list.length > 12) && common.size < 0.4 * (words[0].length + words[1].length))
    return;
  nodes.forEach((node, side) => {
    const ranges = [];
    words[side].forEach((word, i, all) => {
      if (common.has(word)) return;
      if (!i || common.has(all[i - 1])) ranges.push([word.index]);
      ranges.at(-1)[1] = word.index + word[0].length;
    });
    wrapRanges(node, ranges, "mark.differs");
  });
}

/** Returns the words of both lists that are in their longest common subsequence. */
function commonWords(a, b) {
  const lengths = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length; i--;)
    for (let j = b.length; j--;)
      lengths[i][j] =
        a[i][0] === b[j][0] ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
  const common = new Set();
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i][0] === b[j][0]) common.add(a[i++]).add(b[j++]);
    else if (lengths[i + 1][j] >= lengths[i][j + 1]) i++;
    else j++;
  }
  return common;
}
