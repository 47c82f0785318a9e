package content

import (
	"fmt"
	"strconv"
	"strings"
)

// Numeral writes the number of a list's item. Formats go by Word's names for them, such as
// "lowerRoman", since Word has the most. A format that is unknown, or that has no way to write
// n, gives decimal digits.
func Numeral(n int, format string) string {
	if write, ok := numerals[format]; ok && n >= 0 && n <= largestNumeral {
		if text := write(n); text != "" {
			return text
		}
	}
	return strconv.Itoa(n)
}

// largestNumeral keeps Roman numerals and repeated letters short.
const largestNumeral = 3999

const (
	latin     = "abcdefghijklmnopqrstuvwxyz"
	cyrillic  = "абвгдежзиклмнопрстуфхцчшщыэюя"
	hanDigits = "〇一二三四五六七八九"
	circled   = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"
	katakana  = "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン"
	iroha     = "イロハニホヘトチリヌルヲワカヨタレソツネナラムウヰノオクヤマケフコエテアサキユメミシヱヒモセスン"
)

var numerals = map[string]func(int) string{
	"decimalZero":  func(n int) string { return fmt.Sprintf("%02d", n) },
	"numberInDash": func(n int) string { return fmt.Sprintf("- %d -", n) },
	"lowerLetter":  repeated(latin),
	"upperLetter":  upper(repeated(latin)),
	"lowerAlpha":   spelled(latin), // as a browser goes on after z
	"upperAlpha":   upper(spelled(latin)),
	"lowerGreek":   spelled("αβγδεζηθικλμνξοπρστυφχψω"),
	"russianLower": repeated(cyrillic),
	"russianUpper": upper(repeated(cyrillic)),
	"lowerRoman":   roman,
	"upperRoman":   upper(roman),
	"ordinal":      ordinal,
	"cardinalText": func(n int) string { return capital(inWords(n, cardinalWords, "y")) },
	"ordinalText":  func(n int) string { return capital(inWords(n, ordinalWords, "ieth")) },

	"decimalFullWidth":             positional("０１２３４５６７８９"),
	"decimalFullWidth2":            positional("０１２３４５６７８９"),
	"thaiNumbers":                  positional("๐๑๒๓๔๕๖๗๘๙"),
	"hindiNumbers":                 positional("०१२३४५६७८९"),
	"decimalEnclosedCircle":        listed(circled),
	"decimalEnclosedCircleChinese": listed(circled),
	"decimalEnclosedParen":         listed("⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇"),
	"decimalEnclosedFullstop":      listed("⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛"),

	"ganada":         cycled("가나다라마바사아자차카타파하"),
	"chosung":        cycled("ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"),
	"koreanDigital":  positional("영일이삼사오육칠팔구"),
	"koreanDigital2": positional("零一二三四五六七八九"),
	"koreanCounting": counted("영일이삼사오육칠팔구", "십백천", false),
	"koreanLegal":    nativeKorean,

	"ideographDigital":          positional(hanDigits),
	"taiwaneseDigital":          positional(hanDigits),
	"japaneseCounting":          counted(hanDigits, "十百千", false),
	"chineseCounting":           counted(hanDigits, "十百千", true),
	"taiwaneseCounting":         counted(hanDigits, "十百千", true),
	"chineseCountingThousand":   counted("零一二三四五六七八九", "十百千", true),
	"taiwaneseCountingThousand": counted("零一二三四五六七八九", "十百千", true),
	"chineseLegalSimplified":    counted("零壹贰叁肆伍陆柒捌玖", "拾佰仟", true),
	"ideographLegalTraditional": counted("零壹貳參肆伍陸柒捌玖", "拾佰仟", true),
	"ideographTraditional":      listed("甲乙丙丁戊己庚辛壬癸"),
	"ideographZodiac":           listed("子丑寅卯辰巳午未申酉戌亥"),
	"ideographEnclosedCircle":   listed("㊀㊁㊂㊃㊄㊅㊆㊇㊈㊉"),
	"aiueo":                     cycled(katakana),
	"aiueoFullWidth":            cycled(katakana),
	"iroha":                     cycled(iroha),
	"irohaFullWidth":            cycled(iroha),
}

func upper(write func(int) string) func(int) string {
	return func(n int) string { return strings.ToUpper(write(n)) }
}

// listed has one sign for each number, as far as the signs go.
func listed(signs string) func(int) string {
	list := strings.Split(signs, "")
	return func(n int) string {
		if n < 1 || n > len(list) {
			return ""
		}
		return list[n-1]
	}
}

// cycled starts again after the last sign.
func cycled(signs string) func(int) string {
	sign, count := listed(signs), len([]rune(signs))
	return func(n int) string { return sign((n-1)%count + 1) }
}

// repeated goes on with aa, bb.
func repeated(signs string) func(int) string {
	sign, count := cycled(signs), len([]rune(signs))
	return func(n int) string { return strings.Repeat(sign(n), (n-1)/count+1) }
}

// spelled goes on with aa, ab.
func spelled(signs string) func(int) string {
	sign, count := cycled(signs), len([]rune(signs))
	return func(n int) (text string) {
		for ; n > 0; n = (n - 1) / count {
			text = sign(n) + text
		}
		return text
	}
}

// positional is decimal, with other digits.
func positional(digits string) func(int) string {
	list := []rune(digits)
	return func(n int) string {
		return strings.Map(func(r rune) rune { return list[r-'0'] }, strconv.Itoa(n))
	}
}

// counted names the tens, hundreds and thousands. Chinese also says the one in "one hundred",
// and a zero between digits.
func counted(digits, powers string, chinese bool) func(int) string {
	digit, power := strings.Split(digits, ""), append([]string{""}, strings.Split(powers, "")...)
	return func(n int) (text string) {
		decimal := strconv.Itoa(n)
		for i, c := range []byte(decimal) {
			switch place := len(decimal) - 1 - i; {
			case c == '0':
				if chinese && place > 0 && decimal[i+1] != '0' {
					text += digit[0]
				}
			case c == '1' && place > 0 && (!chinese || n < 20):
				text += power[place]
			default:
				text += digit[c-'0'] + power[place]
			}
		}
		return text
	}
}

func nativeKorean(n int) string {
	if n >= 100 {
		return ""
	}
	tens := [...]string{"", "열", "스물", "서른", "마흔", "쉰", "예순", "일흔", "여든", "아흔"}
	ones := [...]string{"", "하나", "둘", "셋", "넷", "다섯", "여섯", "일곱", "여덟", "아홉"}
	return tens[n/10] + ones[n%10]
}

func roman(n int) (text string) {
	signs := [...]string{"m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"}
	for i, value := range [...]int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
		text += strings.Repeat(signs[i], n/value)
		n %= value
	}
	return text
}

func ordinal(n int) string {
	if n%10 > 3 || n%100/10 == 1 {
		return strconv.Itoa(n) + "th"
	}
	return strconv.Itoa(n) + [...]string{"th", "st", "nd", "rd"}[n%10]
}

var (
	cardinalWords = strings.Fields(`zero one two three four five six seven eight nine ten eleven twelve thirteen
		fourteen fifteen sixteen seventeen eighteen nineteen`)
	ordinalWords = strings.Fields(`zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth
		thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth`)
	tensStems = strings.Fields("twent thirt fort fift sixt sevent eight ninet")
)

// inWords writes a number below 100 in English.
func inWords(n int, words []string, tensEnding string) string {
	switch {
	case n < 20:
		return words[n]
	case n >= 100:
		return ""
	case n%10 == 0:
		return tensStems[n/10-2] + tensEnding
	}
	return tensStems[n/10-2] + "y-" + words[n%10]
}

func capital(word string) string {
	first := min(len(word), 1)
	return strings.ToUpper(word[:first]) + word[first:]
}
