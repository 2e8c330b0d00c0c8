"""Words for each label in Chinese, Japanese and Spanish, for a model that speaks one of them.

Model-labelled. A hyphen stands for a space. Chinese is in both scripts, Spanish in both genders.

The lookup is not told the language, so a spelling has one label in all of them, English included.
False friends are left out: 迷惑 is confusion in Chinese but a nuisance in Japanese, and Spanish
"diversión", without its accent, would take over an English word.
"""

CHINESE = {
    "neutrality": "中性 中立 平淡 平常 一般 无所谓 無所謂 漠不关心 漠不關心 还好 還好",
    "calm": (
        "平静 平靜 冷静 冷靜 宁静 寧靜 平和 放松 放鬆 从容 從容 淡定 镇定 鎮定 安宁 安寧 沉稳 沉穩 "
        "耐心 轻松 輕鬆"
    ),
    "contentment": (
        "知足 惬意 愜意 舒适 舒適 舒服 舒心 安逸 自在 安全感 踏实 踏實 心满意足 心滿意足"
    ),
    "satisfaction": "满意 滿意 满足 滿足 满足感 滿足感 成就感 充实 充實 欣慰 称心 稱心",
    "curiosity": "好奇 好奇心 求知欲 求知慾 探索欲 探索慾 新奇",
    "interest": (
        "兴趣 興趣 感兴趣 感興趣 有兴趣 有興趣 着迷 著迷 入迷 投入 兴致 興致 兴致勃勃 興致勃勃"
    ),
    "amusement": "好笑 有趣 好玩 幽默 俏皮 调皮 調皮 逗趣 莞尔 莞爾 忍俊不禁",
    "awe": "敬畏 惊叹 驚歎 驚嘆 赞叹 讚歎 讚嘆 震撼 惊艳 驚豔 驚艷 叹为观止 歎為觀止",
    "joy": (
        "开心 開心 高兴 高興 喜 快乐 快樂 喜悦 喜悅 愉快 愉悦 愉悅 幸福 欢喜 歡喜 欣喜 欢乐 歡樂 "
        "狂喜"
    ),
    "gratitude": "感谢 感謝 感激 感恩 谢意 謝意 感念",
    "affection": (
        "爱 愛 爱意 愛意 喜爱 喜愛 喜欢 喜歡 关爱 關愛 亲近 親近 温暖 溫暖 温馨 溫馨 依恋 依戀 "
        "爱慕 愛慕 亲密 親密"
    ),
    "tenderness": "温柔 溫柔 柔情 温情 溫情 感动 感動 触动 觸動 怜爱 憐愛 疼爱 疼愛 慈爱 慈愛",
    "trust": "信任 信赖 信賴 信任感 相信 忠诚 忠誠",
    "excitement": "兴奋 興奮 激动 激動 亢奋 亢奮 振奋 振奮 雀跃 雀躍 刺激",
    "enthusiasm": (
        "热情 熱情 热忱 熱忱 热心 熱心 热切 熱切 激情 干劲 幹勁 干劲十足 幹勁十足 跃跃欲试 "
        "躍躍欲試 充满活力 充滿活力"
    ),
    "pride": "自豪 骄傲 驕傲 自豪感 光荣 光榮 荣幸 榮幸 得意",
    "relief": (
        "安心 放心了 宽慰 寬慰 释然 釋然 释怀 釋懷 如释重负 如釋重負 松了一口气 鬆了一口氣 "
        "松一口气 鬆一口氣 解脱 解脫 庆幸 慶幸"
    ),
    "hope": "希望 盼望 乐观 樂觀 充满希望 充滿希望 满怀希望 滿懷希望 鼓舞",
    "determination": (
        "决心 決心 坚定 堅定 坚决 堅決 坚持 堅持 毅力 斗志 鬥志 执着 執著 动力 動力 坚韧 堅韌"
    ),
    "courage": "勇气 勇氣 勇敢 无畏 無畏 大胆 大膽 英勇",
    "concern": "担心 擔心 担忧 擔憂 忧虑 憂慮 忧心 憂心 顾虑 顧慮 牵挂 牽掛 挂念 掛念 发愁 發愁",
    "anxiety": "焦虑 焦慮 不安 紧张 緊張 忐忑 忐忑不安 压力 壓力 焦虑不安 焦慮不安 心慌 不安全感",
    "fear": "害怕 恐惧 恐懼 恐慌 惊恐 驚恐 畏惧 畏懼 惊慌 驚慌 惧怕 懼怕 怕 恐怖",
    "irritation": (
        "烦躁 煩躁 恼火 惱火 恼怒 惱怒 烦 煩 心烦 心煩 厌烦 厭煩 不悦 不悅 不爽 气恼 氣惱"
    ),
    "frustration": "挫败 挫敗 挫败感 挫敗感 挫折 挫折感 受挫 懊恼 懊惱 不满 不滿 抓狂 憋屈",
    "anger": "生气 生氣 愤怒 憤怒 气愤 氣憤 愤慨 憤慨 暴怒 怒火 火大 发怒 發怒 怒",
    "sadness": (
        "难过 難過 伤心 傷心 悲伤 悲傷 悲哀 忧伤 憂傷 哀伤 哀傷 忧郁 憂鬱 抑郁 抑鬱 低落 不开心 "
        "不開心 郁闷 鬱悶 伤感 傷感 难受 難受"
    ),
    "grief": "悲痛 哀痛 哀悼 心碎 悲恸 悲慟 哀恸 哀慟 痛不欲生",
    "hurt": "受伤 受傷 受伤害 受傷害 委屈 心痛 心寒 被冒犯 被背叛",
    "embarrassment": "尴尬 尷尬 难为情 難為情 不好意思 害羞 窘迫 难堪 難堪 羞涩 羞澀",
    "shame": "羞愧 羞耻 羞恥 羞耻感 羞恥感 惭愧 慚愧 耻辱 恥辱 屈辱 丢脸 丟臉 自卑",
    "guilt": "内疚 內疚 愧疚 自责 自責 罪恶感 罪惡感 负罪感 負罪感 内疚感 內疚感 亏欠 虧欠",
    "disappointment": "失望 失落 扫兴 掃興 幻灭 幻滅 失落感 大失所望",
    "loneliness": "孤独 孤獨 寂寞 孤单 孤單 孤独感 孤獨感 孤立 孤寂 落寞",
    "disgust": "厌恶 厭惡 恶心 噁心 嫌恶 嫌惡 嫌弃 嫌棄 作呕 作嘔 反胃",
    "resentment": "怨恨 怨气 怨氣 埋怨 愤懑 憤懣 愤愤不平 憤憤不平 记恨 記恨 怨念",
    "envy": "羡慕 羨慕 眼红 眼紅 艳羡 豔羨 艷羨 眼馋 眼饞",
    "jealousy": "嫉妒 妒忌 忌妒 吃醋 醋意",
    "boredom": "无聊 無聊 厌倦 厭倦 乏味 无趣 無趣 枯燥 没劲 沒勁",
    "confusion": "困惑 迷茫 茫然 不解 糊涂 糊塗 混乱 混亂 迷惘 纳闷 納悶 一头雾水 一頭霧水",
    "overwhelm": (
        "不堪重负 不堪重負 不知所措 应接不暇 應接不暇 招架不住 焦头烂额 焦頭爛額 崩溃 崩潰 "
        "喘不过气 喘不過氣"
    ),
    "helplessness": (
        "无助 無助 无力 無力 无力感 無力感 无奈 無奈 绝望 絕望 无能为力 無能為力 束手无策 束手無策 "
        "无助感 無助感"
    ),
    "numbness": "麻木 空虚 空虛 冷漠 木然 无感 無感 空洞",
    "surprise": "惊讶 驚訝 吃惊 吃驚 惊奇 驚奇 惊喜 驚喜 意外 震惊 震驚 诧异 詫異 惊愕 驚愕",
    "admiration": "钦佩 欽佩 敬佩 佩服 欣赏 欣賞 赞赏 讚賞 尊敬 崇拜 仰慕 敬意",
    "compassion": "同情 怜悯 憐憫 同理心 同理 共情 关心 關心 关怀 關懷 心疼 慈悲 体谅 體諒",
    "regret": "后悔 後悔 懊悔 悔恨 遗憾 遺憾 抱歉 歉意 惋惜",
    "contempt": "轻蔑 輕蔑 鄙视 鄙視 蔑视 蔑視 不屑 鄙夷 轻视 輕視",
    "hate": "恨 仇恨 憎恨 憎恶 憎惡",
    "anticipation": "期待 期盼 期望 期待感 翘首以盼 翹首以盼",
    "confidence": "自信 信心 有信心 有把握 笃定 篤定 确信 確信 胸有成竹 自信心",
    "doubt": (
        "怀疑 懷疑 疑惑 疑虑 疑慮 不确定 不確定 犹豫 猶豫 迟疑 遲疑 自我怀疑 自我懷疑 半信半疑"
    ),
    "fatigue": "疲惫 疲憊 疲劳 疲勞 疲倦 累 困倦 睏倦 疲乏 倦怠 筋疲力尽 筋疲力盡 精疲力竭 心累",
    "caution": "谨慎 謹慎 小心 警惕 慎重 警觉 警覺 审慎 審慎 戒备 戒備 小心翼翼",
    "suspicion": "猜疑 疑心 不信任 猜忌 多疑 起疑 狐疑",
    "focus": "专注 專注 专心 專心 集中 认真 認真 全神贯注 全神貫注 聚精会神 聚精會神 心流 沉思",
    "insight": "顿悟 頓悟 领悟 領悟 恍然大悟 豁然开朗 豁然開朗 洞察 醒悟 清晰",
    "desire": "渴望 欲望 慾望 向往 嚮往 渴求 愿望 願望 憧憬",
    "approval": "认可 認可 赞同 贊同 认同 認同 赞成 贊成 赞许 讚許 同意 肯定",
    "disapproval": (
        "不赞同 不贊同 不赞成 不贊成 不认同 不認同 不认可 不認可 反对 反對 反感 不以为然 不以為然 "
        "讨厌 討厭"
    ),
    "impatience": "不耐烦 不耐煩 急躁 焦急 着急 著急 心急 急切 焦躁 迫不及待",
    "distress": "痛苦 苦恼 苦惱 煎熬 折磨 苦闷 苦悶 心烦意乱 心煩意亂",
    "discouragement": "沮丧 沮喪 气馁 氣餒 灰心 泄气 洩氣 泄氣 消沉 心灰意冷 悲观 悲觀",
    "nostalgia": "怀旧 懷舊 怀念 懷念 思念 想念 乡愁 鄉愁 思乡 思鄉 惆怅 惆悵",
    "humility": "谦虚 謙虛 谦逊 謙遜 谦卑 謙卑 虚心 虛心 谦和 謙和",
    "gloating": "幸灾乐祸 幸災樂禍 沾沾自喜 得意洋洋 洋洋得意 自鸣得意 自鳴得意",
    "ambivalence": (
        "矛盾 纠结 糾結 五味杂陈 五味雜陳 百感交集 左右为难 左右為難 心情复杂 心情複雜 复杂 複雜"
    ),
}

JAPANESE = {
    "neutrality": "中立 中立的 ニュートラル 普通 ふつう 平常 無関心 淡々",
    "calm": (
        "穏やか おだやか 穏やかさ 落ち着き 落ち着いている 落ち着いた 冷静 平静 平穏 安らぎ "
        "やすらぎ リラックス"
    ),
    "contentment": (
        "充足 充足感 満ち足りた 満たされた 心地よい 心地良い ここちよい 心地よさ 快適 ほっこり"
    ),
    "satisfaction": "満足 満足感 満足している まんぞく 達成感 充実 充実感 やりがい 手応え 手ごたえ",
    "curiosity": "好奇心 知的好奇心 探究心 探求心 興味津々 気になる 知りたい 不思議",
    "interest": "興味 きょうみ 興味深い 関心 夢中 魅了 没頭",
    "amusement": (
        "面白い おもしろい 面白さ おもしろさ 可笑しい おかしさ 可笑しさ ユーモア 遊び心 お茶目"
    ),
    "awe": "畏敬 畏敬の念 畏怖 驚嘆 感嘆 驚異",
    "joy": (
        "嬉しい うれしい 嬉しさ うれしさ 喜び よろこび 楽しい たのしい 楽しさ 幸せ しあわせ 幸福 "
        "幸福感 歓喜 愉快"
    ),
    "gratitude": "感謝 かんしゃ 感謝の気持ち 有り難い 有難い ありがたい ありがたさ ありがたみ 恩義",
    "affection": (
        "愛 愛情 好き 大好き 好意 親しみ 親近感 愛着 温かい あたたかい 温かさ 愛しい 愛おしい "
        "いとおしい 恋"
    ),
    "tenderness": "優しさ やさしさ 優しい やさしい 慈しみ いつくしみ 慈愛 感動",
    "trust": "信頼 しんらい 信頼感 信頼している 信用 頼もしい たのもしい 忠誠",
    "excitement": (
        "興奮 こうふん ワクワク わくわく ワクワク感 高揚 高揚感 ときめき ウキウキ うきうき"
    ),
    "enthusiasm": "熱意 情熱 熱心 熱中 意欲 意欲的 意気込み 乗り気 元気",
    "pride": "誇り 誇らしい ほこらしい 誇らしさ プライド 自慢 得意 光栄",
    "relief": (
        "安心 あんしん 安心感 安心した 安堵 あんど 安堵感 ほっとした ホッとした ほっとする 解放感"
    ),
    "hope": "希望 きぼう 望み 楽観 楽観的 前向き まえむき",
    "determination": "決意 決心 覚悟 やる気 闘志 不屈 使命感 モチベーション",
    "courage": "勇気 ゆうき 勇敢 勇ましい いさましい 大胆 度胸",
    "concern": "心配 しんぱい 心配している 懸念 気がかり 気掛かり 憂慮 危惧",
    "anxiety": "不安 ふあん 不安感 緊張 きんちょう 緊張感 ストレス プレッシャー ハラハラ はらはら",
    "fear": "恐怖 恐怖心 恐れ おそれ 怖い こわい 怖さ 恐ろしい おそろしい 怯え おびえ パニック",
    "irritation": (
        "苛立ち いらだち いら立ち 苛立たしい イライラ いらいら 苛々 不機嫌 不快 不快感 "
        "うっとうしい 鬱陶しい"
    ),
    "frustration": (
        "フラストレーション もどかしい もどかしさ 悔しい くやしい 悔しさ 歯がゆい 歯痒い 不満 "
        "欲求不満 挫折感 うんざり"
    ),
    "anger": (
        "怒り いかり 怒っている 怒った 激怒 憤り いきどおり 憤慨 腹立たしい 腹が立つ ムカつく "
        "むかつく"
    ),
    "sadness": (
        "悲しい かなしい 悲しみ かなしみ 悲しさ 哀しい 哀しみ 悲哀 切ない せつない 切なさ 憂鬱 "
        "憂うつ ゆううつ 落ち込み"
    ),
    "grief": "悲嘆 悲痛 哀悼 喪失感 嘆き なげき",
    "hurt": "傷ついた 傷付いた きずついた 傷つき 傷ついている 心の痛み 心外 裏切られた",
    "embarrassment": (
        "恥ずかしい はずかしい 恥ずかしさ 照れ 照れくさい てれくさい 気まずい きまずい 気まずさ "
        "気恥ずかしい"
    ),
    "shame": "恥 はじ 羞恥 羞恥心 恥辱 屈辱 情けない なさけない 不甲斐ない 劣等感",
    "guilt": (
        "罪悪感 ざいあくかん 罪の意識 自責 自責の念 後ろめたい うしろめたい 後ろめたさ やましい"
    ),
    "disappointment": "失望 がっかり ガッカリ 残念 ざんねん 落胆 期待外れ 期待はずれ 幻滅",
    "loneliness": (
        "孤独 こどく 孤独感 寂しい さびしい さみしい 淋しい 寂しさ さびしさ さみしさ 孤立 疎外感"
    ),
    "disgust": "嫌悪 嫌悪感 けんお 気持ち悪い きもちわるい 吐き気 おぞましい",
    "resentment": "恨み うらみ 怨み 恨めしい うらめしい 怨恨 怨念 遺恨 わだかまり",
    "envy": "羨ましい うらやましい 羨ましさ うらやましさ 羨望 妬み ねたみ 妬ましい",
    "jealousy": "嫉妬 しっと 嫉妬心 焼きもち やきもち ヤキモチ ジェラシー 独占欲",
    "boredom": "退屈 たいくつ つまらない 飽き 飽きた 飽き飽き",
    "confusion": "困惑 こんわく 混乱 こんらん 戸惑い とまどい 戸惑っている 当惑",
    "overwhelm": "圧倒 圧倒された 圧倒されている いっぱいいっぱい 手一杯 キャパオーバー 過負荷",
    "helplessness": "無力 無力感 むりょく 絶望 ぜつぼう 絶望感 お手上げ やるせない",
    "numbness": "無感覚 無感情 麻痺 空虚 虚無 虚無感 虚しい 空しい むなしい 虚しさ 無気力",
    "surprise": "驚き おどろき 驚いた 驚いている びっくり ビックリ 意外 驚愕 衝撃 ショック",
    "admiration": "尊敬 そんけい 感心 敬意 称賛 賞賛 感服 感銘 憧れ あこがれ",
    "compassion": (
        "思いやり おもいやり 同情 共感 きょうかん 慈悲 哀れみ 憐れみ あわれみ 気の毒 いたわり"
    ),
    "regret": "後悔 こうかい 悔い 悔恨 反省 申し訳ない もうしわけない 申し訳なさ 心残り 遺憾",
    "contempt": "軽蔑 けいべつ 侮蔑 蔑み さげすみ 見下し",
    "hate": "憎しみ にくしみ 憎い 憎悪 憎らしい 大嫌い",
    "anticipation": "期待 きたい 期待感 楽しみ たのしみ 待ち遠しい まちどおしい 心待ち",
    "confidence": "自信 じしん 自信がある 自信満々 確信 自己効力感",
    "doubt": "疑問 疑念 疑惑 懐疑 懐疑的 半信半疑 不確か ためらい 躊躇 迷い",
    "fatigue": (
        "疲れ つかれ 疲れた つかれた 疲労 疲労感 疲弊 倦怠 倦怠感 くたくた へとへと 眠い ねむい "
        "だるい"
    ),
    "caution": "慎重 しんちょう 慎重さ 警戒 警戒心 用心深い 注意深い",
    "suspicion": "疑い うたがい 疑わしい 不信 不信感 猜疑心 不審 怪しい あやしい 疑心暗鬼",
    "focus": "集中 しゅうちゅう 集中している 集中力 専念 真剣 熟考",
    "insight": "洞察 気づき 気付き きづき 閃き ひらめき 発見 なるほど 腑に落ちた",
    "desire": "欲望 欲求 願望 渇望 切望 欲しい ほしい 憧憬",
    "approval": "賛成 さんせい 賛同 承認 同意 肯定 納得",
    "disapproval": "不賛成 反対 反感 非難 批判的 不服 嫌い きらい",
    "impatience": (
        "焦り あせり 焦っている 焦燥 焦燥感 焦れったい じれったい せっかち そわそわ ソワソワ"
    ),
    "distress": "苦痛 苦悩 苦しい くるしい 苦しみ 辛い つらい 辛さ つらさ 動揺",
    "discouragement": "意気消沈 諦め あきらめ 弱気 挫けそう くじけそう 悲観 悲観的 へこんだ 凹んだ",
    "nostalgia": (
        "懐かしい なつかしい 懐かしさ なつかしさ 郷愁 懐古 ノスタルジア ノスタルジー ホームシック"
    ),
    "humility": "謙虚 けんきょ 謙虚さ 謙遜 けんそん 恐縮",
    "gloating": "いい気味 ざまあみろ したり顔 ドヤ顔 得意げ 優越感 シャーデンフロイデ",
    "ambivalence": (
        "葛藤 かっとう 複雑 複雑な気持ち 複雑な心境 アンビバレンス アンビバレント ジレンマ"
    ),
}

SPANISH = {
    "neutrality": "neutralidad neutro neutra indiferencia indiferente imparcial impasible",
    "calm": (
        "calma calmado calmada tranquilidad tranquilo tranquila serenidad sereno serena relajación "
        "relajado relajada paz en-paz sosiego paciencia paciente"
    ),
    "contentment": (
        "contentamiento bienestar comodidad cómodo cómoda a-gusto plenitud confortable bien"
    ),
    "satisfaction": (
        "satisfacción satisfecho satisfecha complacido complacida realizado realizada "
        "gratificación logro"
    ),
    "curiosity": "curiosidad curioso curiosa intriga intrigado intrigada inquisitivo inquisitiva",
    "interest": (
        "interés interesado interesada fascinación fascinado fascinada cautivado cautivada absorto "
        "absorta"
    ),
    "amusement": (
        "entretenimiento divertido divertida entretenido entretenida juguetón juguetona travieso "
        "traviesa risa hilaridad"
    ),
    "awe": (
        "asombro maravilla maravillado maravillada sobrecogimiento sobrecogido sobrecogida "
        "reverencia deslumbrado deslumbrada"
    ),
    "joy": (
        "alegría alegre felicidad feliz contento contenta gozo júbilo dicha dichoso dichosa "
        "encantado encantada euforia eufórico eufórica"
    ),
    "gratitude": "gratitud agradecimiento agradecido agradecida aprecio",
    "affection": (
        "afecto afectuoso afectuosa cariño cariñoso cariñosa amor amoroso amorosa enamorado "
        "enamorada calidez apego cercanía"
    ),
    "tenderness": "ternura tierno tierna enternecido enternecida conmovido conmovida dulzura",
    "trust": "confianza confiado confiada fe lealtad leal",
    "excitement": (
        "emocionado emocionada excitación excitado excitada exaltación exaltado exaltada ilusión "
        "ilusionado ilusionada"
    ),
    "enthusiasm": (
        "entusiasmo entusiasmado entusiasmada entusiasta pasión apasionado apasionada inspiración "
        "inspirado inspirada animado animada enérgico enérgica"
    ),
    "pride": "orgullo orgulloso orgullosa triunfo triunfante victorioso victoriosa",
    "relief": (
        "alivio aliviado aliviada consuelo reconfortado reconfortada tranquilizado tranquilizada "
        "liberado liberada desahogo"
    ),
    "hope": "esperanza esperanzado esperanzada optimismo optimista alentado alentada",
    "determination": (
        "determinación determinado determinada decidido decidida resuelto resuelta motivación "
        "motivado motivada perseverancia tenacidad tenaz empeño"
    ),
    "courage": "valentía valiente audacia audaz osadía atrevido atrevida intrépido intrépida",
    "concern": (
        "preocupación preocupado preocupada inquietud inquieto inquieta intranquilidad intranquilo "
        "intranquila aprensión incomodidad incómodo incómoda"
    ),
    "anxiety": (
        "ansiedad ansioso ansiosa nerviosismo nervioso nerviosa nervios estrés estresado estresada "
        "tenso tensa inseguridad inseguro insegura"
    ),
    "fear": (
        "miedo temor temeroso temerosa asustado asustada atemorizado atemorizada aterrado aterrada "
        "aterrorizado aterrorizada pánico pavor susto alarmado alarmada"
    ),
    "irritation": (
        "irritación irritado irritada molestia molesto molesta fastidio fastidiado fastidiada "
        "malhumor malhumorado malhumorada disgustado disgustada"
    ),
    "frustration": (
        "frustración frustrado frustrada exasperación exasperado exasperada harto harta hartazgo "
        "atascado atascada bloqueado bloqueada insatisfacción insatisfecho insatisfecha"
    ),
    "anger": (
        "ira enojo enojado enojada enfado enfadado enfadada rabia furia furioso furiosa cólera "
        "indignación indignado indignada"
    ),
    "sadness": (
        "tristeza triste entristecido entristecida melancolía melancólico melancólica deprimido "
        "deprimida infeliz decaído decaída pesadumbre"
    ),
    "grief": (
        "duelo luto de-luto desconsuelo desconsolado desconsolada desolación desolado desolada "
        "devastado devastada destrozado destrozada"
    ),
    "hurt": (
        "herido herida dolido dolida lastimado lastimada ofendido ofendida traicionado traicionada "
        "rechazado rechazada incomprendido incomprendida"
    ),
    "embarrassment": (
        "bochorno abochornado abochornada timidez tímido tímida pudor sonrojado sonrojada "
        "ruborizado ruborizada cohibido cohibida"
    ),
    "shame": "vergüenza avergonzado avergonzada humillación humillado humillada deshonra",
    "guilt": "culpa culpabilidad sentimiento-de-culpa cargo-de-conciencia",
    "disappointment": (
        "decepción decepcionado decepcionada desilusión desilusionado desilusionada desencanto "
        "desengaño defraudado defraudada"
    ),
    "loneliness": (
        "soledad solitario solitaria aislamiento aislado aislada abandonado abandonada excluido "
        "excluida ignorado ignorada"
    ),
    "disgust": "asco asqueado asqueada repugnancia repulsión repulsa",
    "resentment": (
        "resentimiento resentido resentida rencor rencoroso rencorosa amargura amargado amargada "
        "despecho"
    ),
    "envy": "envidia envidioso envidiosa codicia codicioso codiciosa",
    "jealousy": "celos celoso celosa posesivo posesiva",
    "boredom": (
        "aburrimiento aburrido aburrida tedio hastío desinterés desgana desmotivado desmotivada"
    ),
    "confusion": (
        "confundido confundida confuso confusa desconcierto desconcertado desconcertada "
        "perplejidad perplejo perpleja desorientado desorientada perdido perdida"
    ),
    "overwhelm": (
        "agobio agobiado agobiada abrumado abrumada desbordado desbordada sobrecarga sobrecargado "
        "sobrecargada saturado saturada"
    ),
    "helplessness": (
        "impotencia impotente indefensión indefenso indefensa desamparo desesperanza desesperación "
        "desesperado desesperada atrapado atrapada"
    ),
    "numbness": (
        "entumecimiento entumecido entumecida vacío vacía apatía apático apática insensibilidad "
        "desapego"
    ),
    "surprise": (
        "sorpresa sorprendido sorprendida asombrado asombrada atónito atónita estupefacto "
        "estupefacta sobresalto impactado impactada"
    ),
    "admiration": "admiración admirado admirada impresionado impresionada respeto estima",
    "compassion": (
        "compasión compasivo compasiva empatía empático empática lástima piedad comprensión "
        "comprensivo comprensiva"
    ),
    "regret": (
        "arrepentimiento arrepentido arrepentida remordimiento pesar pesaroso pesarosa contrito "
        "contrita"
    ),
    "contempt": "desprecio desdén desdeñoso desdeñosa menosprecio despectivo despectiva",
    "hate": "odio aborrecimiento animadversión animosidad inquina",
    "anticipation": "anticipación expectación expectativa expectante preparado preparada",
    "confidence": (
        "seguridad seguro segura autoconfianza certeza convicción convencido convencida capaz "
        "empoderado empoderada"
    ),
    "doubt": (
        "duda dudas dudoso dudosa dubitativo dubitativa incertidumbre escepticismo escéptico "
        "escéptica vacilación vacilante"
    ),
    "fatigue": (
        "cansancio cansado cansada fatiga fatigado fatigada agotamiento agotado agotada exhausto "
        "exhausta somnoliento somnolienta"
    ),
    "caution": (
        "cautela cauteloso cautelosa precaución precavido precavida prudencia prudente cauto cauta "
        "cuidadoso cuidadosa"
    ),
    "suspicion": (
        "sospecha suspicacia suspicaz desconfianza desconfiado desconfiada recelo receloso recelosa"
    ),
    "focus": (
        "concentración concentrado concentrada enfoque enfocado enfocada atención atento atenta "
        "alerta reflexivo reflexiva"
    ),
    "insight": "claridad lucidez revelación epifanía perspicacia descubrimiento",
    "desire": "deseo deseoso deseosa anhelo anhelante ganas antojo tentación",
    "approval": "aprobación conformidad conforme de-acuerdo beneplácito",
    "disapproval": (
        "desaprobación desacuerdo en-desacuerdo reproche desagrado disconformidad disconforme"
    ),
    "impatience": "impaciencia impaciente prisa urgencia apresurado apresurada",
    "distress": (
        "angustia angustiado angustiada aflicción afligido afligida sufrimiento atormentado "
        "atormentada alterado alterada malestar"
    ),
    "discouragement": (
        "desánimo desanimado desanimada desaliento desalentado desalentada desmoralizado "
        "desmoralizada abatido abatida derrotado derrotada resignación resignado resignada "
        "pesimismo pesimista"
    ),
    "nostalgia": "nostálgico nostálgica añoranza morriña agridulce",
    "humility": "humildad humilde modestia modesto modesta",
    "gloating": "regodeo engreimiento engreído engreída petulancia autocomplacencia ufano ufana",
    "ambivalence": (
        "ambivalencia ambivalente indecisión indeciso indecisa sentimientos-encontrados "
        "en-conflicto dividido dividida"
    ),
}
