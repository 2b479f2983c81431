// Sends the form as it changes, and shows what the server answers. It computes nothing.
const PAUSE_MS = 250;
const [form, find, headline, details] = ["case", "find", "headline", "details"].map((id) =>
  document.getElementById(id),
);
let timer;
let latest = 0;

function show(answer) {
  headline.innerHTML = answer.headline; // escaped by the server
  details.innerHTML = answer.details;
  for (const field of form.querySelectorAll("input, select")) {
    const doubt = answer.doubts[field.id] ?? "";
    document.getElementById(`${field.id}-doubt`).textContent = doubt;
    field.setAttribute("aria-invalid", Boolean(doubt));
  }
}

async function ask() {
  const turn = latest;
  const body = new URLSearchParams(new FormData(form));
  const answer = await fetch("/answer", { method: "POST", body })
    .then((response) => response.json())
    .catch(() => ({ headline: "No answer. Is naim app still running?", details: "", doubts: {} }));
  if (turn !== latest) return; // more was typed meanwhile
  show(answer);
  document.body.classList.remove("waiting");
}

function askSoon() {
  latest += 1;
  document.body.classList.add("waiting");
  clearTimeout(timer);
  timer = setTimeout(ask, PAUSE_MS);
}

function showFields(text) {
  for (const label of form.querySelectorAll("label")) {
    label.parentElement.hidden = !label.textContent.toLowerCase().includes(text.toLowerCase());
  }
}

form.addEventListener("input", askSoon);
form.addEventListener("reset", askSoon);
form.addEventListener("submit", (event) => event.preventDefault());
find?.addEventListener("input", () => showFields(find.value.trim()));
details.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault(); // or the browser's history would keep which field was suggested
  if (find) find.value = "";
  showFields("");
  document.querySelector(link.hash).focus();
});
