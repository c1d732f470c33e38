// The contrast ratio of each text with what is behind it, as WCAG 2 defines it.
() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

  function channels(colour) {
    canvas.clearRect(0, 0, 1, 1);
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    return [...canvas.getImageData(0, 0, 1, 1).data].map((value) => value / 255);
  }

  function luminance(colour) {
    const [r, g, b] = channels(colour).map((c) =>
      c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  }

  function behind(element) {
    const colour = getComputedStyle(element).backgroundColor;
    return channels(colour)[3] ? luminance(colour) : behind(element.parentElement);
  }

  const texts = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { data, parentElement: element } = walker.currentNode;
    if (!data.trim() || !element.checkVisibility()) continue;
    const style = getComputedStyle(element);
    const sides = [luminance(element instanceof SVGElement ? style.fill : style.color), behind(element)];
    texts.push([data.trim(), (Math.max(...sides) + 0.05) / (Math.min(...sides) + 0.05)]);
  }
  return { page: behind(document.body), texts };
}
