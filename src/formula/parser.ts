// Parses a formula into a syntax tree, with R's operator precedence. The text is never evaluated as code.
import { formatValue, ShrinkfitError } from "../core/errors.ts";

/** The range of a node in the formula's text. */
export interface TextRange {
  readonly start: number;
  readonly end: number;
}

/** One argument of a call, such as `3` or `df = 3`. */
export interface CallArgument {
  readonly name?: string;
  readonly value: Expression;
}

/** A left-associative binary operator, with its right operand. */
export interface Operation {
  readonly operator: string;
  readonly operand: Expression;
}

/** A node of the syntax tree. A chain holds consecutive operations of one precedence, which keeps the tree shallow. */
export type Expression = TextRange &
  (
    | { readonly type: "name"; readonly name: string }
    | { readonly type: "number"; readonly value: number }
    | { readonly type: "dot" }
    | { readonly type: "negation"; readonly operand: Expression }
    | { readonly type: "power"; readonly base: Expression; readonly exponent: Expression }
    | { readonly type: "chain"; readonly first: Expression; readonly operations: readonly Operation[] }
    | { readonly type: "call"; readonly name: string; readonly args: readonly CallArgument[] }
  );

/** A parsed `response ~ predictors | fixedEffects`. */
export interface Formula {
  readonly text: string;
  readonly response: Expression;
  readonly predictors: Expression;
  readonly fixedEffects?: Expression;
  /** The index in `text` of the `~`. */
  readonly tildeIndex: number;
}

interface Token extends TextRange {
  readonly kind: "number" | "name" | "quotedName" | "symbol" | "end";
  readonly text: string;
}

/** The binary operators, from the lowest precedence. Unary signs and then `^` bind more tightly. */
const OPERATOR_LEVELS = [["+", "-"], ["*", "/"], [":"]];
const MAX_NESTING_DEPTH = 50;
const EXCERPT_LENGTH = 30;
const TOKEN_PATTERN =
  /(?<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|(?<name>[\p{L}_.][\p{L}\p{M}\p{N}_.]*)|`(?<quotedName>(?:[^`\\]|\\.)*)`|(?<symbol>[-+*/:^()~|,=])|\s+/suy;

/** An error that gives the position in `text`, counted from 1, and the text from there on. */
export function createFormulaError(text: string, index: number, problem: string): ShrinkfitError {
  const excerpt = index < text.length ? formatValue(text.slice(index, index + EXCERPT_LENGTH)) : "the end";
  return new ShrinkfitError("INVALID_INPUT", `Invalid formula at position ${index + 1} (${excerpt}): ${problem}.`);
}

/** `name` as a formula spells it: in backticks unless it is a plain identifier. */
export function quoteName(name: string): string {
  return /^[A-Za-z_][\w.]*$/.test(name) ? name : `\`${name.replace(/[`\\]/g, "\\$&")}\``;
}

function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  for (let start = 0; start < text.length; start = TOKEN_PATTERN.lastIndex) {
    TOKEN_PATTERN.lastIndex = start;
    const match = TOKEN_PATTERN.exec(text);
    if (!match) {
      const problem =
        text[start] === "`"
          ? "the backtick is not closed"
          : "unexpected character; put such a column name in backticks";
      throw createFormulaError(text, start, problem);
    }
    const [kind, tokenText] = Object.entries(match.groups ?? {}).find(([, value]) => value !== undefined) ?? [];
    const end = TOKEN_PATTERN.lastIndex;
    if (tokenText !== undefined)
      tokens.push({ kind: kind as Token["kind"], text: tokenText.replace(/\\(.)/gs, "$1"), start, end });
  }
  return [...tokens, { kind: "end", text: "", start: text.length, end: text.length }];
}

/** A recursive-descent parser. */
class Parser {
  readonly #text: string;
  readonly #tokens: readonly Token[];
  #tokenIndex = 0;
  #depth = 0;

  constructor(text: string) {
    this.#text = text;
    this.#tokens = tokenize(text);
  }

  get #token(): Token {
    return this.#tokens[this.#tokenIndex];
  }

  #getRangeFrom(start: number): TextRange {
    return { start, end: this.#tokens[this.#tokenIndex - 1].end };
  }

  #acceptSymbol(...symbols: string[]): string | undefined {
    const { kind, text } = this.#token;
    if (kind !== "symbol" || !symbols.includes(text)) return undefined;
    this.#tokenIndex++;
    return text;
  }

  #createError(expected: string): ShrinkfitError {
    const isAdjacentName = this.#token.kind === "name" && this.#tokens[this.#tokenIndex - 1]?.kind === "name";
    const remedy = isAdjacentName ? "; put a column name with spaces in backticks" : "";
    return createFormulaError(this.#text, this.#token.start, `expected ${expected}${remedy}`);
  }

  #expectSymbol(symbol: string): void {
    if (!this.#acceptSymbol(symbol)) throw this.#createError(`an operator or "${symbol}"`);
  }

  #parseChain(level = 0): Expression {
    if (level === OPERATOR_LEVELS.length) return this.#parseUnary();
    const { start } = this.#token;
    const first = this.#parseChain(level + 1);
    const operations: Operation[] = [];
    const acceptOperator = (): string | undefined => this.#acceptSymbol(...OPERATOR_LEVELS[level]);
    for (let operator = acceptOperator(); operator; operator = acceptOperator())
      operations.push({ operator, operand: this.#parseChain(level + 1) });
    return operations.length === 0 ? first : { type: "chain", first, operations, ...this.#getRangeFrom(start) };
  }

  #parseUnary(): Expression {
    const { start } = this.#token;
    if (++this.#depth > MAX_NESTING_DEPTH)
      throw createFormulaError(this.#text, start, `expressions are nested more than ${MAX_NESTING_DEPTH} deep`);
    const sign = this.#acceptSymbol("+", "-");
    let expression = sign ? this.#parseUnary() : this.#parseAtom();
    if (sign === "-") expression = { type: "negation", operand: expression, ...this.#getRangeFrom(start) };
    if (!sign && this.#acceptSymbol("^"))
      expression = { type: "power", base: expression, exponent: this.#parseUnary(), ...this.#getRangeFrom(start) };
    this.#depth--;
    return expression;
  }

  #parseArgument(): CallArgument {
    const [token, nextToken] = this.#tokens.slice(this.#tokenIndex, this.#tokenIndex + 2);
    const isNamed = token.kind === "name" && nextToken.kind === "symbol" && nextToken.text === "=";
    if (isNamed) this.#tokenIndex += 2;
    return { name: isNamed ? token.text : undefined, value: this.#parseChain() };
  }

  #parseAtom(): Expression {
    const { kind, text, start, end } = this.#token;
    if (this.#acceptSymbol("(")) {
      const expression = this.#parseChain();
      this.#expectSymbol(")");
      return expression;
    }
    if (kind === "symbol" || kind === "end") throw this.#createError("a column name, a number or a function");
    this.#tokenIndex++;
    if (kind === "number") return { type: "number", value: Number(text), start, end };
    if (kind === "name" && text === ".") return { type: "dot", start, end };
    if (kind === "quotedName" || !this.#acceptSymbol("(")) return { type: "name", name: text, start, end };
    const args = [this.#parseArgument()];
    while (this.#acceptSymbol(",")) args.push(this.#parseArgument());
    this.#expectSymbol(")");
    return { type: "call", name: text, args, ...this.#getRangeFrom(start) };
  }

  parseFormula(): Formula {
    const response = this.#parseChain();
    const tildeIndex = this.#token.start;
    this.#expectSymbol("~");
    const predictors = this.#parseChain();
    const fixedEffects = this.#acceptSymbol("|") ? this.#parseChain() : undefined;
    if (this.#token.kind !== "end") throw this.#createError("an operator or the end");
    return { text: this.#text, response, predictors, fixedEffects, tildeIndex };
  }
}

/** Parses `text`, or throws an error that gives the position. */
export function parseFormula(text: string): Formula {
  return new Parser(text).parseFormula();
}

/** The direct subexpressions of a node. */
export function getOperands(expression: Expression): Expression[] {
  if (expression.type === "negation") return [expression.operand];
  if (expression.type === "power") return [expression.base, expression.exponent];
  if (expression.type === "chain") return [expression.first, ...expression.operations.map(({ operand }) => operand)];
  return expression.type === "call" ? expression.args.map(({ value }) => value) : [];
}

/** The column names that `expression` mentions. */
export function listColumnNames(expression: Expression): string[] {
  if (expression.type === "name") return [expression.name];
  // A named argument is a constant, such as `raw = TRUE`.
  const operands =
    expression.type === "call"
      ? expression.args.filter(({ name }) => !name).map(({ value }) => value)
      : getOperands(expression);
  return operands.flatMap(listColumnNames);
}

/** The name of a variable: a column's own name, or else the expression as written. */
export function getExpressionName(text: string, expression: Expression): string {
  return expression.type === "name" ? expression.name : text.slice(expression.start, expression.end);
}
