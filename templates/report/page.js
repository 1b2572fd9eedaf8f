const panes = [...document.querySelectorAll("section")];
const links = document.getElementById("links");
const probed = [...document.querySelectorAll(".listing a")];

function twinsOf(line) {
  return line.dataset.twins.split(" ").filter(Boolean).map(id => document.getElementById(id));
}

function middleOf(element) {
  const box = element.getBoundingClientRect();
  return (box.top + box.bottom) / 2;
}

function drawLinks() {
  const box = links.getBoundingClientRect();
  const isInView = y => y >= 0 && y <= box.height;
  const curves = [];
  for (const line of probed.filter(each => panes[0].contains(each))) {
    for (const twin of twinsOf(line)) {
      const [from, to] = [line, twin].map(each => middleOf(each) - box.top);
      if (!isInView(from) || !isInView(to)) continue;
      const curve = document.createElementNS(links.namespaceURI, "path");
      const half = box.width / 2;
      curve.setAttribute("d", `M0 ${from}C${half} ${from} ${half} ${to} ${box.width} ${to}`);
      curve.setAttribute("class", twin.className);
      curves.push(curve);
    }
  }
  links.replaceChildren(...curves);
}

function scrollLineTo(line, height) {
  line.closest("section").scrollTop += middleOf(line) - height;
}

// Brings a line's twin beside it.
function choose(line, shouldCentre) {
  const twins = twinsOf(line);
  for (const each of probed) each.classList.toggle("chosen", each === line || twins.includes(each));
  if (shouldCentre) scrollLineTo(line, middleOf(links));
  if (twins.length) scrollLineTo(twins[0], middleOf(line));
  drawLinks();
}

document.addEventListener("click", event => {
  const link = event.target.closest("a");
  if (!link) return;
  event.preventDefault();
  const line = document.getElementById(link.hash.slice(1));
  choose(line, link !== line);
});
for (const pane of panes) pane.addEventListener("scroll", drawLinks);
window.addEventListener("resize", drawLinks);

const first = document.querySelector(".suspects a") ?? document.querySelector("#candidate .differs");
if (first) choose(document.getElementById(first.hash.slice(1)), true);
else drawLinks();
