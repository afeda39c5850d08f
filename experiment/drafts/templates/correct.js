// `rows` are those of drafts.csv. The first of them are offered here, and have an entry in `clips`.
const { key, header, rows, clips } = JSON.parse(document.getElementById("drafts").textContent);
const REWIND = 1; // seconds that are played again after a pause
const player = document.getElementById("player");
const articles = [];
const corrections = new Map(); // the text of each checked clip, by its number
let playing = -1;
let isAtRisk = false; // whether there is work that is neither stored nor saved

function useStorage(action) {
  try {
    return action(localStorage);
  } catch {
    document.getElementById("warning").hidden = false;
    return null;
  }
}

// Each clip has its own entry, so that two tabs do not overwrite each other's work.
function restore() {
  clips.forEach((_, number) => {
    const text = useStorage((storage) => storage.getItem(`${key}/${number}`));
    text === null ? corrections.delete(number) : corrections.set(number, text);
    field(number).value = text ?? rows[number].draft;
    showState(number);
  });
  showCount();
}

// A text of null makes the clip unchecked again.
function correct(number, text) {
  const entry = `${key}/${number}`;
  text === null ? corrections.delete(number) : corrections.set(number, text);
  isAtRisk = useStorage((storage) => (text === null ? storage.removeItem(entry) : storage.setItem(entry, text))) === null;
  showState(number);
  showCount();
}

function field(number) {
  return articles[number].querySelector("textarea");
}

function showState(number) {
  const text = corrections.get(number);
  articles[number].classList.toggle("checked", text !== undefined);
  articles[number].querySelector(".state").textContent = text === undefined ? "" : text.trim() ? "Checked" : "Dropped";
}

function showCount() {
  const kept = [...corrections].filter(([, text]) => text.trim());
  const seconds = kept.reduce((sum, [number]) => sum + (rows[number].end - rows[number].start), 0);
  const count = `${corrections.size} of ${clips.length} clips, ${(seconds / 60).toFixed(1)} min`;
  document.getElementById("count").textContent = count;
}

function play(number, from = 0) {
  if (number !== playing) player.src = clips[number].sound;
  playing = number;
  player.currentTime = from;
  player.play().catch(() => {}); // browsers play nothing before the first key or click
}

function move(number) {
  (articles[number] ? field(number) : document.getElementById("save")).focus();
}

function onKey(event, number) {
  if (event.isComposing || event.keyCode === 229) return; // the key belongs to an input method
  if (event.key === "Enter") {
    if (!event.repeat) {
      correct(number, field(number).value);
      move(number + 1);
    }
  } else if (event.key === "Escape") {
    player.paused ? play(number, player.ended ? 0 : Math.max(0, player.currentTime - REWIND)) : player.pause();
  } else if (event.altKey && ["ArrowDown", "ArrowUp"].includes(event.key)) {
    move(number + (event.key === "ArrowDown" ? 1 : -1));
  } else {
    return;
  }
  event.preventDefault();
}

function wordElement({ text, start, doubtful }, number) {
  const element = document.createElement(doubtful ? "mark" : "span");
  element.textContent = text.trimStart();
  element.onclick = () => {
    field(number).focus();
    play(number, Math.max(0, start - 0.3));
  };
  return text.startsWith(" ") ? [" ", element] : [element];
}

function addClip(clip, number) {
  const article = document.getElementById("clip").content.firstElementChild.cloneNode(true);
  const row = rows[number];
  articles.push(article);
  article.querySelector(".place").textContent = `${number + 1}. ${clip.name}, from ${Number(row.start).toFixed(1)} s`;
  article.querySelector(".words").append(...clip.words.flatMap((word) => wordElement(word, number)));
  article.querySelector(".reset").onclick = () => {
    field(number).value = row.draft;
    correct(number, null);
  };
  Object.assign(field(number), {
    ariaLabel: `Transcript of clip ${number + 1}`,
    lang: row.language,
    onfocus: () => number === playing || play(number),
    oninput: () => correct(number, field(number).value),
    onkeydown: (event) => onKey(event, number),
  });
  document.querySelector("main").append(article);
}

// As in every table that whisper-adapt writes, an apostrophe keeps a spreadsheet from running text as a formula.
function cell(text) {
  return `"${(/^'*\s*[-=+@]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
}

function save() {
  const records = rows.flatMap((row, number) => {
    const text = corrections.get(number)?.replace(/\s+/g, " ").trim();
    return text === undefined ? [row] : text ? [{ ...row, text, checked: "yes" }] : [];
  });
  const lines = [header, ...records.map((row) => header.map((name) => row[name]))].map((line) => line.map(cell).join(","));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
  link.download = "corrected.csv";
  link.click();
  isAtRisk = false;
}

clips.forEach(addClip);
restore();
move(clips.findIndex((_, number) => !corrections.has(number)));
document.getElementById("save").onclick = save;
addEventListener("storage", restore);
addEventListener("beforeunload", (event) => isAtRisk && event.preventDefault());
addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase() === "s") {
    event.preventDefault();
    save();
  }
});
