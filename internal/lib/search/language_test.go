package search

import (
	"testing"

	"golang.org/x/text/unicode/norm"
)

func TestLanguages(t *testing.T) {
	for _, c := range []struct{ name, query, finds, skips string }{
		{"English stem", "running connections", "She runs and connects.", "The runway is conical."},
		{"English irregular verb", "What did she buy?", "She bought a kite.", "What did she do?"},
		{"English shared prefix", "contract", "Two contracts.", "A sharp contrast."},
		{"English false friend", "the war", "The war ended.", "Das war nicht gut."},
		{"only stop words", "to be or not to be", "To be, or not?", "A kite."},
		{"acronym", "the US budget", "Made in the U.S. today.", "Come with us."},
		{"accents", "cafe", "Un café.", "A cage."},
		{"full width", "ＡＰＩ ｖ２", "the api", "the app"},
		{"half width", "ｶﾒﾗ", "カメラを買った", "カレーを買った"},

		{"Korean particle", "작업", "작업을 시작했습니다", "작은 사업입니다"},
		{"Korean particles differ", "작업은 끝났습니까", "작업이 남았다", "비가 옵니까"},
		{"Korean compound", "작업", "공동작업 일정", "공동 구매"},
		{"Korean part of a compound", "공동작업은", "작업 일정", "동작 원리"},
		{"Korean one syllable", "돈", "돈을 보냈다", "돈가스를 먹었다"},
		{"Korean one syllable, two particles", "책이 어디에 있나요", "책을 샀다", "책상이 어디에 있나요"},
		{"Korean noun that ends like a particle", "회의", "회의를 잡았다", "회를 먹었다"},
		{"Korean ending", "배포했습니다", "배포 완료", "감사했습니다"},
		{"Korean after Latin", "API를", "API가 느리다", "DB를 고쳤다"},
		{"Korean NFD", norm.NFD.String("작업"), "작업을", "수업을"},
		{"Korean NFD doc", "작업", norm.NFD.String("작업을"), norm.NFD.String("수업을")},

		{"Chinese", "项目的预算是多少", "预算为五百万", "他是我的目标"},
		{"Chinese one character", "猫", "我家小猫很可爱", "我家小狗很可爱"},
		{"Chinese one character in a question", "猫在哪里", "小猫睡着了", "他在哪里"},
		{"Japanese", "東京の天気はどうですか", "明日の天気は晴れです", "京都の寺はきれいです"},
		{"Japanese one character", "猫が好きです", "黒猫を見た", "雨がふるのです"},
		{"Japanese kana", "りんご", "りんごを食べた", "ごはんを食べた"},
		{"Thai", "ราคาสินค้าเท่าไร", "สินค้านี้ราคาแพง", "เขาอายุเท่าไร"},
		{"Thai short word", "แมว", "ฉันชอบแมวสีดำ", "แม่ชอบมะม่วง"},

		{"Arabic article", "كتاب", "قرأت الكتاب", "قرأت الجريدة"},
		{"Arabic vowels", "أين المَدْرَسَة", "ذهبت إلى مدرسة", "أين البيت"},
		{"German inflection", "Verträge", "Der Vertrag ist gültig.", "Der Vortrag ist gut."},
		{"German compound", "Kündigung", "Die Kündigungsfrist ist kurz.", "Die Rechnung ist hoch."},
		{"German suffix", "Regierung", "Die Regierungen sind neu.", "Die Finanzierung ist neu."},
		{"German stop words", "Wann war die Lieferung?", "Die Lieferungen sind da.", "Die Katze war hier."},
		{"German sharp s", "STRASSE", "Die Straße ist lang.", "Der Strand ist lang."},
		{"Spanish", "canción", "Las canciones de la noche.", "La cancha de la escuela."},
		{"Russian", "где книга", "Он читал книги.", "Где он?"},
		{"Hindi", "किताब कहाँ है", "किताबें मेज़ पर हैं", "कुत्ता कहाँ है"},
		{"Hindi vowel signs", "दिल", "मेरा दिल", "मेरी दाल"},

		{"camelCase part", "header", "call parseHTTPHeader()", "call parseHTTPBody()"},
		{"camelCase acronym", "http", "call parseHTTPHeader()", "call parseHeader()"},
		{"camelCase whole", "parsehttpheader", "call parseHTTPHeader()", "parse the header"},
		{"snake_case part", "retries", "max_retry_count = 3", "max_count = 3"},
		{"dotted part", "unmarshal", "json.Unmarshal(data)", "json.Marshal(data)"},
		{"JSON data", "A-1042", `{"sku":"A-1042"}`, `{"sku":"A-1043"}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			expect(t, "1:words", Query{Text: c.query, Literal: true}, texts(c.finds, c.skips))
		})
	}
}

// Whatever makes a doc look European, it must not score for the words that it shares.
func TestADocGainsNothingFromItsLanguage(t *testing.T) {
	for _, disguise := range []string{"el la de los en y", "für der und"} {
		for _, q := range []Query{
			{Text: "international registration deadline"},
			{Text: "Yes please", Earlier: []string{"international registration deadline"}},
			{Guide: "international registration deadline"},
		} {
			x := texts("international registration deadline", "international registration desk "+disguise, "international registration desk", "tea")
			hits := Search(x.All(), q)
			if len(hits) != 3 || hits[0].ID != 1 || hits[1].Score != hits[2].Score {
				t.Errorf("%+v with %q found %v, want 1 and then a tie", q, disguise, hits)
			}
		}
	}
}

func TestALooseFormIsWorthNoMoreThanItsWord(t *testing.T) {
	x := texts("The registration closed.", "The registration opened.", "The registration moved.", "Las registraciones de la escuela.", "Die Registrationsfrist ist kurz.")
	if hits := Search(x.All(), Query{Text: "registration"}); len(hits) != 5 || hits[2].ID > 3 || hits[0].ID > 3 {
		t.Errorf("got %v, want the three docs with the word itself before the others", hits)
	}
}

func TestAWholeIdentifierOutranksItsParts(t *testing.T) {
	x := texts("call store.parseConfig here", "call parse_config here", "config to parse here")
	expect(t, "1:words 2:words 3:words", Query{Text: "store.parseConfig"}, x)
}

func TestPartOfAChainOutranksItsWords(t *testing.T) {
	expect(t, "1:words 2:words", Query{Text: "db.grow"}, texts("call tx.db.grow here", "call tx.grow.db here"))
}

func FuzzATextFindsItself(f *testing.F) {
	for _, text := range []string{"a.b_cD", "돈을 API를", "猫がいる", "ที่แมว", "Die Straße", "\xff\u0301", "8 May 2023", "ㄱ는"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		x := indexOf(Doc{Text: text, Title: text, Author: text, Source: text})
		hits := Search(x.All(), Query{Text: text, Guide: text, Literal: true})
		if countTerms(text).distinct(word) > 0 && (len(hits) != 1 || hits[0].Score != 1) {
			t.Errorf("%q found %v", text, hits)
		}
	})
}
