# Calls to an invented advice line for farmers, in Vietnamese, for the low-resource recipe. Model-written.
# phrases/cockpit.yaml explains the form.

sentences:
  prices:
    vi:
      - "giá {crop} {day} ở {place} là bao nhiêu?"
      - "tôi muốn {trade} {number} {unit} {crop}."
      - "{day} {person} sẽ {trade} {crop} ở {place}."
      - "một {unit} {crop} giá {number} mươi nghìn đồng."
  weather:
    vi:
      - "{day} ở {place} có {weather} không?"
      - "{person} nói rằng {day} sẽ có {weather}."
      - "vì {weather} nên chúng tôi chưa {work} {crop}."
  advice:
    vi:
      - "khi nào tôi nên {work} {crop}?"
      - "{crop} nhà tôi bị {pest} đã {number} ngày."
      - "{person} cần {supply} cho {crop}."
      - "xin hỏi mua {supply} ở đâu?"
      - "{person} nuôi {number} con {animal} ở {place}."

slots:
  crop: [lúa, ngô, sắn, đậu, cà phê, khoai lang, chuối, mía, chè, xoài, lạc, bưởi, nhãn, ớt]
  day: [hôm nay, ngày mai, sáng mai, chiều nay, tuần sau, tháng tới, thứ bảy, chủ nhật]
  place: [chợ huyện, làng bên, thị trấn, xã tôi, miền núi, ven sông, đầu cầu]
  trade: [mua, bán]
  number: [hai, ba, bốn, năm, sáu, bảy, tám, chín]
  unit: [cân, bao, tạ, thúng]
  person: [bố tôi, mẹ tôi, anh ấy, chị ấy, bà ngoại, ông nội, hàng xóm, trưởng thôn]
  weather: [mưa to, bão, gió mạnh, sương muối, nắng nóng, lũ, mưa đá]
  work: [trồng, thu hoạch, tưới, bón phân cho, làm cỏ cho]
  pest: [sâu ăn lá, vàng lá, thối rễ, chuột cắn, ngập nước, khô héo]
  supply: [phân bón, hạt giống, thuốc trừ sâu, máy bơm, nước sạch]
  animal: [gà, vịt, lợn, trâu, bò, dê, ngỗng]
