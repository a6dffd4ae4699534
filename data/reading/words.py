"""What providers call their columns and months. Words are listed as `plain` spells them, without spaces."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Role = Literal["adjusted", "close", "price", "return", "open", "high", "low", "volume", "other"]


def plain(text: str) -> str:
    """Lower-case words without accents or punctuation."""
    text = unicodedata.normalize("NFKD", text).casefold().replace("ı", "i").replace("ł", "l")
    text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", text))
    return " ".join(re.findall(r"[^\W_]+|%", text))


@lru_cache(maxsize=4096)
def key(text: str) -> str:
    return plain(text).replace(" ", "")


def _words(text: str) -> list[str]:
    return [key(word) for word in text.split()]


# Within a role, an earlier word is preferred to a later one: a close to a last trade, a mid to a bid.
_ROLES: dict[Role, str] = {
    "adjusted": """adjclose adjustedclose closeadj closeadjusted adjusted adjustedprice adjprice adjclosingprice
        adjustedcloseprice adjustedclosingprice adjcloseprice priceadjusted splitadjustedclose berschluss
        bereinigterschlusskurs 調整後終値 終値調整値 수정종가
        复权收盘价 cierreajustado fechamentoajustado clôtureajustée""",
    "close": """close closeprice closingprice closing closelast priceclose pxlast trdprc1 officialclose closevalue
        closingvalue clsprc clspric prccd prc midclose closemid midc midpriceclose bidclose closebid bidc obsvalue
        schluss schlusskurs schlusspreis zuletzt letzter
        clôture fermeture dernier cierre último fechamento chiusura slot
        slotkoers laatste zamknięcie kurszamknięcia ostatnio kapanış şimdi stängningskurs senaste sluttkurs
        päätös päätöskurssi slutkurs lukkekurs terakhir
        закрытие ценазакрытия 終値 收盘 收盘价 收盤 收盤價 收市 종가 현재가""",
    "price": """settle settlement settlementprice pxsettle last lastprice lasttrade ltp price spotprice nav
        navpershare netassetvalue mid midprice pxmid value rate exchangerate level indexlevel indexvalue px kurs preis
        wert cours prix valeur precio valor preço cotação prezzo valore koers cena fiyat son цена курс значение curs
        価格 基準価額 价格 单位净值 가격 bid bidprice pxbid""",
    "return": """logreturn logreturns logret return returns ret dailyreturn dailyreturns simplereturn pctchange
        rendite rendement retorno""",
    "open": """open openprice openingprice opening priceopen pxopen adjopen eröffn eröffnung eröffnungskurs erster
        ouv ouverture apertura abertura otwarcie açılış откр открытие 始値 开盘 开盘价 開盤 開盤價 開市 시가""",
    "high": """high highprice pricehigh pxhigh adjhigh hoch tageshoch höchstkurs haut plushaut máximo máxima máx
        massimo hoog najwyższy yüksek макс максимум 高値 高 最高 最高价 最高價 고가""",
    "low": """low lowprice pricelow pxlow adjlow tief tagestief tiefstkurs bas plusbas mínimo mínima mín minimo laag
        najniższy düşük мин минимум 安値 低 最低 最低价 最低價 저가""",
    "volume": """volume vol volumes pxvolume tickvol tickvolume realvolume adjvolume totalvolume totalvolumes
        tradingvolume turnover sharestraded volumen wolumen umsatz stücke hacim hac объём 出来高 売買高 成交量
        成交额 交易量 거래량 거래대금 flag flags status obsstatus marketcap openinterest openint
        qty quantity sharesoutstanding netassets totalnetassets aum""",
    "other": """prevclose previousclose preclose priorclose lastclose change chg change% %change chg% %chg var%
        netchange changepercent percentchange dividend dividends dividendamount divcash split splits stocksplits
        splitfactor splitcoefficient capitalgains adjfactor spread ask askprice pxask vwap trades count
        exdividends transactions numberoftrades unnamed0 level0 前日比 前收盘 涨跌幅 涨跌额""",
}
ROLES = {word: (role, rank) for role, words in _ROLES.items() for rank, word in enumerate(_words(words))}

DATE_WORDS = set(
    _words("""date dates datetime time timestamp day period timeperiod observationdate tradedate tradingday
    exchangedate opentime gmttime localtime unix unixtimestamp epoch ts dt ds t dtyyyymmdd datadate month year
    windowstart week quarter datum zeit data fecha jour dia tarih tanggal dato дата 日付 日時 年月日 日期 时间 交易日期
    날짜 일자""")
)
TICKER_WORDS = set(
    _words("""ticker tickers symbol symbols tic asset security instrument ric pair stock tscode permno secid isin
    wkn símbolo тикер 銘柄コード 股票代码 代码 종목코드""")
)
# These name the asset only where the same dates come again and again.
GROUP_WORDS = set(_words("name code id uniqueid series seriesid currency variable market gvkey コード"))
# These name the asset wherever they take several values.
NAME_WORDS = set(_words("name company companyname fund fundname coin commodity"))
CALENDAR_WORDS = {
    word: part
    for part, words in {
        "year": "year yr yyyy jahr année año ano anno rok yıl год 年 년",
        "month": "month mo mon mm monat mois mes mese miesiąc ay месяц 月 월",
        "day": "day dy dd tag jour día giorno dzień gün день 日 일",
        "hour": "hour hr hh stunde heure",
        "minute": "minute",
        "time": "time zeit uhrzeit hora czas saat время 時刻 时间",
        "other": "week weekday dayofweek dayofyear quarter",
    }.items()
    for word in _words(words)
}
# Each month's beginnings in English, German, French, Spanish, Portuguese, Italian, Dutch, Polish, Turkish, Russian.
_MONTHS = [
    "jan ene gen sty oca янв",
    "feb fev lut sub фев",
    "mar mrz mrt maa мар",
    "apr avr abr kwi nis апр",
    "may mai mag mei maj маи мая",
    "jun juin giu cze haz июн",
    "jul juil lug lip tem июл",
    "aug aou ago sie agu авг",
    "sep set wrz eyl сен",
    "oct okt out ott paz eki окт",
    "nov lis kas ноя",
    "dec dez dic gru ara дек",
]
MONTHS = {start: number for number, starts in enumerate(_MONTHS, 1) for start in starts.split()}

# Alpha Vantage numbers its headings, and Yahoo's web page appends its tooltips to them.
_ORNAMENT = re.compile(r"^\d[ab]?\. |\s+(Adjusted close|Close) price adjusted.*", re.DOTALL)
_WORD = re.compile(r"[A-Z]{2,}(?=[A-Z][a-z]{2})|[^\W_]+|%")


@lru_cache(maxsize=4096)
def role_of(heading: str) -> tuple[Role, int] | None:
    """The role and rank of a heading that is nothing but a known word."""
    return ROLES.get(key(_ORNAMENT.sub("", heading)))


def split_heading(heading: str) -> tuple[str, str]:
    """A heading such as `AAPL.Close` or `('Adj Close', 'AAPL')` as its known word and the rest; else empty."""
    if role_of(heading):
        return heading, ""
    heading = _ORNAMENT.sub("", heading)
    words = list(_WORD.finditer(heading))
    splits = []
    for length in range(min(3, len(words) - 1), 0, -1):
        start, end = words[-length].start(), words[length - 1].end()
        splits += [(heading[start:], heading[:start]), (heading[:end], heading[end:])]
    known = [(word, rest.strip(" _.,:-/|()[]'")) for word, rest in splits if role_of(word)]
    # In `Close_LOW` and `LOW.Close` alike, the ticker is the part in capitals.
    return min(known, key=lambda split: split[0].isupper(), default=("", ""))
