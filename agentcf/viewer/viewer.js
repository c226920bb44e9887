for (const place of document.querySelectorAll("[data-load]")) {
  fetch(place.dataset.load)
    .then((response) => response.text())
    .then((html) => {
      const page = new DOMParser().parseFromString(html, "text/html");
      place.replaceChildren(page.querySelector(".rows, #error") ?? "They could not be worked out.");
    })
    .catch(() => place.replaceChildren("The viewer has stopped."));
}
