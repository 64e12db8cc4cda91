// Finds texts that a model can't really read, as keras_mpcnn/text/readability.py does.
const ENOUGH_CHARACTERS = 500; // to judge a text's script by
const EXTRA_WORDS = "zebra 7 ?";

// A function that says whether most of a text's letters are in none of the model's scripts.
export function foreignTest(scripts) {
  const names = ["LATIN", ...scripts].flatMap((name) => (name === "CJK" ? ["HAN", "HIRAGANA", "KATAKANA"] : name));
  const known = names.flatMap((name) => {
    try {
      return new RegExp(`^\\p{Script_Extensions=${name[0]}${name.slice(1).toLowerCase()}}`, "u");
    } catch {
      return []; // the model's list also has groups that are no script, such as DIGIT
    }
  });
  return (text) => {
    const letters = text.slice(0, ENOUGH_CHARACTERS).normalize("NFKC").match(/\p{L}\p{M}*/gu) ?? [];
    const unknown = letters.filter((letter) => !known.some((script) => script.test(letter)));
    return 2 * unknown.join("").length > letters.join("").length;
  };
}

// Whether a text fills all the tokens that the model reads. The tokenizer is inside the ONNX file
// and gives no count, so this asks the model: if more words at the end change nothing, it is full.
export async function reachesLimit(text, maxTokens, probabilitiesOf) {
  const mostTokens = text.normalize("NFKD").replaceAll(/\s/g, "").length;
  if (mostTokens <= maxTokens) return false;
  const before = await probabilitiesOf(text, EXTRA_WORDS);
  const after = await probabilitiesOf(`${text} ${EXTRA_WORDS}`, EXTRA_WORDS);
  return before.every((value, place) => value === after[place]);
}
